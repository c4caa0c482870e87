"""Logs of events and of spells, from a file or from a table in memory."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core import limits
from ..core.errors import InputError, choose
from ..core.notes import PERSON, Note
from .columns import find_column, header_key, locate, reading_notes, record_notes, record_origin
from .labels import as_text, code_labels, distinct_text
from .tables import read_table
from .times import read_times

_STARTS = ("1", "1.0", "1,0", "start", "begin", "onset", "on", "true")
_ENDS = ("0", "0.0", "0,0", "end", "stop", "terminus", "off", "false")


@dataclass(frozen=True)
class EventRows:
    """Checked events in time order, with the row of the source that each came from."""

    table: pd.DataFrame
    rows: np.ndarray
    actors: np.ndarray
    senders: np.ndarray
    receivers: np.ndarray
    notes: list[Note]


def read_events(
    path: str | os.PathLike[str],
    time: str = "time",
    sender: str = "sender",
    receiver: str = "receiver",
    type: str | None = None,
    end: str | None = None,
    *,
    day_first: bool | None = None,
    time_unit: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a log of events or of spells from delimited text, a workbook, SPSS or Parquet.

    Parameters
    ----------
    path : str or path
    time, sender, receiver : str
        Column names, in any letter case. Times are numbers, date-times or clock readings.
    type : str, optional
        For spells as typed rows: the column with 1 or "start", and 0 or "end". A column called "type"
        that holds only such values is taken without being named.
    end : str, optional
        For spells with one row each: the column of end times. `time` is then the start.
    day_first : bool, optional
        Whether 01/02/2024 is 1 February. It is needed only if no date in the file settles it.
    time_unit : {"s", "ms", "us", "ns"}, optional
        Read numbers as Unix times in this unit, which allows windows such as "2h".
    sheet : str or int, optional
        A sheet's name, or its number from 1.
    encoding : str, optional
        Of a text file. It is detected by default.

    Returns
    -------
    pandas.DataFrame
        In time order, with time, sender, receiver and, for spells, type; then the file's other columns.
    """
    wanted = [name for name in (time, sender, receiver, type, end) if name is not None]
    source = read_table(path, wanted, sheet, encoding, limits.EVENTS)
    found = event_rows(source, time, sender, receiver, type, end, day_first)
    events = found.table
    events["time"] = unix_times(events["time"], time_unit)
    used = {header_key(name) for name in (*wanted, *events.columns)}
    for name in source.columns:
        if header_key(name) not in used:
            events[name] = source[name].array.take(found.rows)
    record_notes(events, [*reading_notes(source), *found.notes])
    record_origin(events, "time", [find_column(source, time, "time")], source.index.to_numpy()[found.rows])
    return events


def unix_times(times: pd.Series, time_unit: str | None) -> pd.Series:
    """Numbers as date-times, if they have a unit. Other times stay as they are."""
    unit = None if time_unit is None else choose("time_unit", time_unit, ["s", "ms", "us", "ns"])
    if unit is None or times.dtype.kind != "f":
        return times
    seconds = times * (pd.Timedelta(1, unit) / pd.Timedelta(1, "s"))
    if seconds.abs().max() > 9e9:
        raise InputError(f"As Unix times in {unit!r}, these lie past the year 2255. Give a finer time_unit.")
    return pd.to_datetime(times, unit=unit).dt.round("us").dt.as_unit("us")


def event_rows(
    data: pd.DataFrame,
    time: str,
    sender: str,
    receiver: str,
    type: str | None = None,
    end: str | None = None,
    day_first: bool | None = None,
) -> EventRows:
    """Check a table of events and sort it. A spell with an `end` becomes a start and an end."""
    if type is not None and end is not None:
        raise InputError("Spells have either a type column or an end column. Give type or end, not both.")
    limits.check_limit("events", len(data) * (2 if end else 1), limits.EVENTS, "Take a shorter period.")
    roles = {"time": time, "sender": sender, "receiver": receiver, "type": type, "end": end}
    columns = {role: find_column(data, name, role) for role, name in roles.items() if name is not None}
    if len(set(columns.values())) < len(columns):
        raise InputError(f"One column is given for two purposes in {columns}. Name a different one for each.")
    actors, senders, receivers, notes = _actors(data, columns["sender"], columns["receiver"])
    times = read_times(data, [columns[role] for role in ("time", "end") if role in columns], day_first)
    rows, order = np.arange(len(times)) % len(data), times.argsort(kind="stable").to_numpy()
    if end is None:
        starts = _types(data, columns.get("type"))
    else:
        began, ended = times.array[: len(data)], times.array[len(data) :]
        for row in np.flatnonzero(ended < began)[:1]:
            raise InputError(
                f"The spell in {locate(data, row, columns['end'])} ends before it starts. Correct its times."
            )
        starts = np.arange(len(times)) < len(data)
        # At one time, spells end before others start, and a spell of no length starts before it ends.
        turn = np.where(starts, 1, 2 * np.tile(ended == began, 2))
        order = np.lexsort((turn, times.rank(method="dense")))
    rows = rows[order]
    labels = pd.array(actors, dtype="str")
    table = pd.DataFrame(
        {
            "time": times.array.take(order),
            "sender": labels.take(senders[rows]),
            "receiver": labels.take(receivers[rows]),
        }
    )
    if starts is not None:
        table["type"] = starts[order].astype(np.int64)
    return EventRows(table, rows, actors, senders[rows], receivers[rows], notes)


def _actors(
    data: pd.DataFrame, sender: str, receiver: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[Note]]:
    both = pd.concat([data[sender], data[receiver]], ignore_index=True)
    codes, actors, notes = code_labels(both, PERSON)
    senders, receivers = np.split(codes, 2)
    for column, side in ((sender, senders), (receiver, receivers)):
        for row in np.flatnonzero(side < 0)[:1]:
            raise InputError(
                f"The actor is missing in {locate(data, row, column)}. Fill it in, or remove the row."
            )
    loops = np.flatnonzero(senders == receivers)
    if len(loops):
        others = f" There are {len(loops):,} such rows." if len(loops) > 1 else ""
        raise InputError(
            f"{locate(data, loops[0], receiver).replace('row', 'Row', 1)} is a self-loop: "
            f"{actors[senders[loops[0]]]!r} is both sender and receiver.{others} An event needs two actors, "
            "so correct or remove it."
        )
    return actors, senders, receivers, notes


def _types(data: pd.DataFrame, column: str | None) -> np.ndarray | None:
    """Whether each row is a start, or None if the table has no column that says."""
    name = column or next((name for name in data.columns if header_key(name) == "type"), None)
    if name is None:
        return None
    codes, text = distinct_text(data[name])
    words = np.char.lower(np.char.strip(np.array(text.to_pylist(), dtype=str)))
    for row in np.flatnonzero(~np.isin(words, _STARTS + _ENDS)[codes])[:1]:
        if column is None:
            return None
        raise InputError(
            f"{as_text(data[name].iloc[row])[:60]!r} in {locate(data, row, name)} is neither a start nor an "
            "end. Write 1 or start, and 0 or end."
        )
    return np.isin(words, _STARTS)[codes]
