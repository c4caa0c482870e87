"""The events command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .app import app
from .options import Encoding, Sheet
from .output import OutFolder, ThemeFile, deliver

if TYPE_CHECKING:
    import pandas as pd


@app.command()
def events(
    file: Annotated[Path, Argument(metavar="FILE", help="A log with one row for each event or spell.")],
    formula: Annotated[
        str, Option(help="Such as \"degrees + inertia(transformation='log')\". For spells, of starts.")
    ],
    out: OutFolder,
    directed: Annotated[
        bool | None, Option("--directed/--undirected", help="Whether A to B differs from B to A. Required.")
    ] = None,
    test_share: Annotated[
        float, Option(help="The last share of events to predict. With 0, all are fitted.")
    ] = 0.2,
    time: Annotated[str, Option(metavar="COL", help="The column of times, or of spells' starts.")] = "time",
    sender: Annotated[str, Option(metavar="COL", help="The column of senders.")] = "sender",
    receiver: Annotated[str, Option(metavar="COL", help="The column of receivers.")] = "receiver",
    type: Annotated[
        str | None, Option(metavar="COL", help="For spells: the column with 1 (start) or 0 (end).")
    ] = None,
    end: Annotated[str | None, Option(metavar="COL", help="For spells: the column of end times.")] = None,
    end_formula: Annotated[str | None, Option(help="For spells: the formula of ends.")] = None,
    one_at_a_time: Annotated[
        bool, Option("--one-at-a-time", help="For spells: no actor can be in two interactions at once.")
    ] = False,
    covariate: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=FILE", help="A table of actor (or sender and receiver), value and perhaps time."
        ),
    ] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read a date such as 01/02/2024.")
    ] = None,
    time_unit: Annotated[str | None, Option(help="Read numbers as Unix times in s, ms, us or ns.")] = None,
    k_max: Annotated[int, Option(min=1, help="The last rank that counts.")] = 1000,
    sheet: Sheet = None,
    encoding: Encoding = None,
    title: Annotated[str, Option(metavar="TEXT", help="The report's title.")] = "Event model report",
    theme: ThemeFile = None,
) -> None:
    """Fit an event model to the earlier events, predict the later ones, and write a report."""
    from ..events.fit import dem, rem
    from ..events.log import new_log
    from ..events.ranking import get_ranking
    from ..reading.events import read_events

    if directed is None:
        raise InputError("Say whether A to B differs from B to A, with --directed or --undirected.")
    if not 0 <= test_share < 1:
        raise InputError(f"--test-share must be at least 0 and below 1, such as 0.2, not {test_share:g}.")
    table = read_events(
        file,
        time,
        sender,
        receiver,
        type,
        end,
        day_first=day_first,
        time_unit=time_unit,
        sheet=sheet,
        encoding=encoding,
    )
    spells = "type" in table and table["type"].nunique() > 1
    if not spells and (end_formula is not None or one_at_a_time):
        raise InputError(
            "--end-formula and --one-at-a-time are for spells. Name their column with --type or --end."
        )
    # Checked before the split, so that errors name the file's own rows.
    whole = new_log(table, directed, spells, not one_at_a_time, None)
    cut = _split(table["time"], test_share)
    options: dict[str, Any] = {
        "directed": directed,
        "actors": whole.setting.actors,
        "covariates": _covariates(covariate or [], day_first, time_unit, encoding),
    }
    if spells:
        fit = dem(table[:cut], formula, end_formula, simultaneous_interactions=not one_at_a_time, **options)
    else:
        fit = rem(table[:cut], formula, **options)
    rankings = [get_ranking(fit, table[cut:], k_max=k_max, seed=0)] if test_share else []
    typer.echo(f"Fitted {cut:,} events, and ranked the {len(table) - cut:,} after them.\n")
    deliver([fit, *rankings], out, title, theme)


def _split(times: "pd.Series", share: float) -> int:
    """How many events train. Those at one time stay together."""
    last = times.iloc[max(round(len(times) * (1 - share)), 1) - 1]
    cut = int((times <= last).sum())
    if share and cut == len(times):
        raise InputError(
            f"--test-share {share:g} leaves no later events to predict. Raise it, or set it to 0."
        )
    return cut


def _covariates(
    given: list[str], day_first: bool | None, time_unit: str | None, encoding: str | None
) -> "dict[str, pd.DataFrame]":
    from ..reading.columns import find_column, header_key
    from ..reading.events import unix_times
    from ..reading.tables import read_table
    from ..reading.times import read_times

    tables = {}
    for item in given:
        name, _, path = item.partition("=")
        if not name or not path or name in tables:
            raise InputError(f"--covariate takes NAME=FILE, with each name once. It cannot be {item!r}.")
        table = tables[name] = read_table(path, ["value"], encoding=encoding)
        if "time" in map(header_key, table.columns):
            column = find_column(table, "time", "time")
            table[column] = unix_times(read_times(table, [column], day_first), time_unit).array
    return tables
