"""A fitted event model: its effects, its baseline, its actors and its residuals."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import kolmogorov

from ....core.notes import Note, counted
from ....core.results import Result
from ....diagnostics.fair import Z_95
from ....events.formula import INTERCEPT
from ....events.results import EventFit
from ...model import Block, Plot, Public, Section, Table, Text
from ...registry import describes, plots
from .wording import about, contrast, has_units, meaning, ratio, step_for

# Past this share of tied times, the residuals show the rounding of times more than the model.
_MANY_TIES = 0.05


@describes(EventFit)
def describe_fit(fit: EventFit, results: Sequence[Result]) -> list[Section]:
    sections = [_design(fit), _effects(fit), _baseline(fit), _residuals(fit)]
    return sections + ([_actors(fit)] if len(fit.actor_effects) else [])


def _part_column(fit: EventFit) -> dict[str, str]:
    return {"Part": "Rate of"} if fit.setting.spells else {}


def _design(fit: EventFit) -> Section:
    clock = fit.setting.clock
    counts = {name: part.baseline["Events"].sum() for name, part in fit.parts.items()}
    held = " and ".join(counted(count, name[:-1]) for name, count in counts.items())
    text = (
        f"A {'durational' if fit.setting.spells else 'relational'} event model was fitted to {held} among "
        f"{counted(len(fit.actors), 'actor')}, from {clock.text(fit.start)} to {clock.text(fit.end)}. "
        f"Pairs are {'directed' if fit.directed else 'undirected'}."
    )
    if earlier := len(fit.events) - sum(counts.values()):
        text += f" {counted(earlier, 'event')} up to the start served as history only."
    if not fit.simultaneous_interactions:
        text += " An actor is in one interaction at a time."
    models = pd.DataFrame(
        [
            (name, part.formula, counts[name], part.log_likelihood, part.converged)
            for name, part in fit.parts.items()
        ],
        columns=["Part", "Formula", "Events", "LogLikelihood", "Converged"],
    )
    headers = {
        "Formula": "Formula",
        "Events": "Events",
        "LogLikelihood": "Log-likelihood",
        "Converged": "Converged",
    }
    blocks: tuple[Block, ...] = (
        Text(text),
        Table(
            "event_model",
            "The model",
            models,
            "study_design",
            columns=_part_column(fit) | headers,
            public=Public(),
        ),
        *(note for note in fit.notes if note.severity == "info"),
        Table("event_statistics", "Statistics at each event", fit.statistics(), "study_design", rows=0),
    )
    warnings = tuple(note for note in fit.notes if note.severity != "info")
    return Section("event_design", "Events and model", blocks, warnings, order=10)


def _rate_ratios(fit: EventFit) -> pd.DataFrame:
    """Every coefficient but the intercept, as a rate ratio with its 95% interval, less any bias."""
    tables = []
    for name, part in fit.parts.items():
        formula = fit.formula_of(name)
        terms = [formula.terms[k] for k in formula.shown]
        words = [meaning(term, fit.setting) for term in terms]
        values = fit.statistics() if any(map(has_units, terms)) else pd.DataFrame()
        steps = [step_for(values[term.label]) if has_units(term) else 1.0 for term in terms]
        table = part.adjusted.assign(
            Step=steps, Part=name, Meaning=[one[0].upper() + one[1:] for one in words]
        )
        tables.append(table.assign(Contrast=list(map(contrast, terms, steps))))
    table = pd.concat(tables, ignore_index=True)
    table = table[table["Term"] != INTERCEPT]
    for column, sign in (("RateRatio", 0), ("Lower", -1), ("Upper", 1)):
        table[column] = np.exp(
            np.clip(table["Step"] * (table["Estimate"] + sign * Z_95 * table["SE"]), -700, 700)
        )
    return table[["Part", "Term", "Meaning", "RateRatio", "Lower", "Upper", "Contrast", "p"]]


@plots(EventFit, "effects")
def effects_plot(fit: EventFit) -> Plot:
    caption = (
        "Right of 1, the statistic goes with a higher rate, and left of 1 with a lower one. Lines are 95% "
        "intervals. Terms have different units, so a longer distance need not mean a more important term."
    )
    data = {"effects": _rate_ratios(fit), "parts": list(fit.parts)}
    return Plot("event_effects", "event_effects", "Effects on the rate", data, caption, Public())


def _effects(fit: EventFit) -> Section:
    plot, blocks = effects_plot(fit), list[Block]()
    table, bias = plot.data["effects"], fit.adjusted["Bias"]
    if len(table):
        headers = {"Meaning": "Statistic", "RateRatio": "Rate ratio", "Lower": "95% from", "Upper": "to"}
        caption = (
            "A ratio of 2 doubles a pair's rate, with the other terms held fixed. These are associations: "
            "pairs that differ in ways the model lacks can produce them too."
        )
        if table["Contrast"].str.contains("fold").any():
            caption += " A 2.7-fold rise is of one plus the statistic, as from 0 to 1.7 or from 9 to 26."
        if bias.any():
            caption += " Ratios, intervals and p allow for the bias that is shown with the coefficients."
        if (bias.abs() > 2 * fit.coefficients["SE"]).any():
            caption += " Where that is over twice the SE, a real effect may still be understated or missed."
        columns = _part_column(fit) | headers | {"Contrast": "Applies", "p": "p"}
        formats = dict.fromkeys(["RateRatio", "Lower", "Upper"], ".3f") | {"p": "p"}
        ratios = Table(
            "rate_ratios",
            "Rate ratios",
            table,
            caption=caption,
            columns=columns,
            formats=formats,
            rows=100,
            public=Public(),
        )
        blocks += [plot, ratios]
    if len(fit.coefficients):
        digits = "#.3g" if fit.coefficients["SE"].min() < 0.005 else ".3f"
        formats = dict.fromkeys(["Estimate", "SE", "Bias"], digits) | {"p": "p"}
        caption = "On the log scale. Standard errors allow for any actor and baseline effects."
        if bias.any():
            caption += (
                " Bias is about how far these maximum likelihood estimates are off, because each actor's effect "
                "is fitted to the same events that make up its past. Their z and p do not allow for it."
            )
        blocks.append(
            Table(
                "coefficients",
                "Coefficients",
                fit.coefficients.assign(Bias=bias) if bias.any() else fit.coefficients,
                caption=caption,
                formats=formats,
                rows=100,
                public=Public(),
            )
        )
    return Section(
        "event_effects", "What drives the events", tuple(blocks), tuple(_effect_findings(table)), 20
    )


def _effect_findings(table: pd.DataFrame) -> Iterator[Note]:
    for part, rows in table.groupby("Part", sort=False):
        clear = rows[rows["p"] < 0.05].sort_values("p")
        rate = {"events": "event rate", "starts": "rate of starting", "ends": "rate of ending"}[str(part)]
        for row in clear.head(3).itertuples():
            text = (
                f"{row.Meaning}: the {rate} is {ratio(row.RateRatio)} times as high {row.Contrast} "
                f"(95% interval {ratio(row.Lower)} to {ratio(row.Upper)})."
            )
            yield Note("event_effect", "info", text)
        if clear.empty:
            yield Note("no_event_effect", "info", f"No term has a clear effect on the {rate}.")


@plots(EventFit, "baseline")
def baseline_plot(fit: EventFit) -> Plot:
    caption = (
        "The rate in each interval against the average, once the other terms are allowed for. Bands are 95% "
        "intervals. An interval without events is at zero."
    )
    changing = {name: part for name, part in fit.parts.items() if len(part.baseline) > 1} or fit.parts
    steps = pd.concat([part.baseline.assign(Part=name) for name, part in changing.items()], ignore_index=True)
    return Plot("event_baseline", "event_baseline", "Baseline over time", {"steps": steps}, caption, Public())


def _baseline(fit: EventFit) -> Section:
    blocks: list[Block] = []
    for name, part in fit.parts.items():
        steady = len(part.baseline) == 1
        text = f"The baseline of the {name} " + (
            "is constant." if steady else f"has {len(part.baseline):,} intervals."
        )
        for intercept in part.coefficients["Estimate"][part.coefficients["Term"] == INTERCEPT]:
            wait = np.exp(min(-intercept, 700))
            first = "" if steady else ", at first"
            text += (
                f" With every statistic at zero, a pair's rate is one {name[:-1]} in "
                f"{about(wait, fit.setting)} at risk{first}."
            )
        blocks.append(Text(text))
    if len(fit.baseline) > len(fit.parts):
        blocks.append(baseline_plot(fit))
    else:
        blocks.append(Text("To let it change over time, add a term such as baseline(intervals=8)."))
    blocks.append(Table("baseline", "Baseline levels", fit.baseline, rows=0, public=Public()))
    return Section("event_baseline", "Baseline", tuple(blocks), order=30)


def _actors(fit: EventFit) -> Section:
    table = fit.actor_effects.assign(RateRatio=lambda rows: np.exp(rows["Centred"].clip(upper=700)))
    headers = {"Actor": "Actor"} | ({"Role": "As"} if fit.directed else {})
    headers |= {"Events": "Events", "RateRatio": "Rate against the average actor", "SE": "SE of its log"}
    effects = Table(
        "actor_effects",
        "Actor effects",
        table.sort_values("Centred", ascending=False, kind="stable"),
        caption="Highest first, once the other terms are allowed for.",
        columns=_part_column(fit) | headers,
        rows=15,
    )
    return Section("event_actors", "Actors", (effects,), order=60)


def _by_part(fit: EventFit, residuals: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if not fit.setting.spells:
        return {"events": residuals}
    return {"starts": residuals[residuals["type"] == 1], "ends": residuals[residuals["type"] == 0]}


@plots(EventFit, "residuals")
def residual_plot(fit: EventFit) -> Plot:
    return _residual_plot(_by_part(fit, fit.residuals()))


def _residual_plot(parts: dict[str, pd.DataFrame]) -> Plot:
    tables = []
    for name, rows in parts.items():
        hazard = np.cumsum(1 / np.arange(len(rows), 0, -1))  # Nelson and Aalen's estimate
        kept = np.unique(np.searchsorted(hazard, np.linspace(0, hazard[-1], 300)))
        points = {"Part": name, "Residual": np.sort(rows["Residual"])[kept], "CumulativeHazard": hazard[kept]}
        tables.append(pd.DataFrame(points))
    caption = (
        "Each residual is the number of events that the model expected in the wait for the next one. If the "
        "model has the timing right, the points follow the line. Points below it on the right are quiet "
        "spells that the model did not expect. The last few points always scatter."
    )
    data = {"points": pd.concat(tables, ignore_index=True)}
    return Plot("event_residuals", "event_residuals", "Cox-Snell residuals", data, caption, Public())


def _residuals(fit: EventFit) -> Section:
    residuals = fit.residuals()
    parts = _by_part(fit, residuals)
    tied = {name: rows["time"].duplicated().mean() for name, rows in parts.items()}
    notes = [_timing(name, rows) for name, rows in parts.items() if tied[name] <= _MANY_TIES]
    if shares := [f"{share:.0%} of the {name}" for name, share in tied.items() if share > _MANY_TIES]:
        text = (
            f"{' and '.join(shares)} share their time with an earlier one and have a residual of zero. That "
            "lifts the plot at the left whatever the model, so their timing is not judged."
        )
        notes.append(Note("timing_tied", "info", text))
    blocks: tuple[Block, ...] = (
        *(note for note in notes if note.severity != "warning"),
        _residual_plot(parts),
        Table("event_residuals", "Cox-Snell residuals", residuals, "study_diagnostics", rows=0),
    )
    findings = tuple(note for note in notes if note.severity == "warning")
    return Section("event_residuals", "Timing of the events", blocks, findings, order=50)


def _timing(part: str, rows: pd.DataFrame) -> Note:
    chance, size = -np.expm1(-np.sort(rows["Residual"])), len(rows)
    distance = np.abs(chance - (np.arange(size) + 0.5) / size).max() + 0.5 / size
    # Among many events, a gap too small to matter would be significant.
    if distance < 0.05 or kolmogorov(distance * np.sqrt(size)) > 0.01:
        return Note(
            "timing_fits", "good", f"The waits between {part} show no clear departure from the model."
        )
    short = np.mean(chance < 0.25)
    advice = (
        "Try a window on inertia, or a baseline with more intervals."
        if short > 0.25
        else "Look for a schedule."
    )
    text = (
        f"The {part} come {'more in bursts' if short > 0.25 else 'more regularly'} than the model expects: "
        f"{short:.0%} of the waits are among its shortest 25%. Intervals of the effects may be "
        f"too {'narrow' if short > 0.25 else 'wide'}. {advice}"
    )
    return Note("timing_misfit", "warning", text)
