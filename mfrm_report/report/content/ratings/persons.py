"""The persons: how precisely they are measured, and their fair scores."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....core.notes import Note
from ....diagnostics.diagnose import MfrmDiagnostics
from ...model import VERDICT, Plot, Section, Table, Text
from ...registry import draws
from ...style import GREY, scatter
from .review import Review, points, size_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RELIABLE = 0.8
_RATINGS_AN_ESTIMATE = 10
_MOST_POINTS = 20_000


def trust_findings(review: Review) -> Iterator[Note]:
    """Whether the persons' measures can be relied on, unless a critical note has said that they cannot."""
    fit, persons = review.fit, review.separation(review.fit.person)
    reliability = persons["Reliability"]
    if pd.isna(reliability) or any(note.severity == "critical" for note in fit.notes):
        return
    estimates = fit.ratings.n_levels + len(fit.steps)
    thin = len(fit.data) < _RATINGS_AN_ESTIMATE * estimates
    figure = f"reliability is {min(reliability, 0.99):.2f}{' or more' * int(reliability > 0.995)}"
    if reliability >= _RELIABLE and not thin:
        text = f"The model converged on {size_of(fit)}, and it tells persons apart well: {figure}."
        yield Note(VERDICT, "good", f"The results can be trusted. {text}")
        return
    text = f"Use the results with care. The model converged on {size_of(fit)}, and {figure}"
    if reliability < _RELIABLE:
        text += ": weak for deciding on one person" if reliability >= 0.6 else ": too low to rank persons"
    text += "."
    if thin:
        text += f" So few ratings for {estimates:,} measures and thresholds leave them rough, and flatter reliability."
    elif reliability > 0.1:
        # Spearman and Brown's formula.
        now = len(fit.data) / len(fit.persons)
        needed = np.ceil(now * _RELIABLE * (1 - reliability) / (reliability * (1 - _RELIABLE)))
        text += f" To reach {_RELIABLE}, a person needs about {needed:,.0f} ratings, against {now:,.1f} now."
    yield Note(VERDICT, "warning", text)


def person_section(review: Review) -> Section:
    fit, table = review.fit, review.diagnostics.of(review.fit.person)
    table = table.drop(columns="Facet").rename(columns={"Level": "Person"})
    luck = np.nan_to_num(review.raters["Shift"].to_numpy())[fit.codes(review.facet)] * fit.ratings.weight
    table["RaterLuck"] = fit.ratings.by_person(luck) / fit.ratings.by_person(fit.ratings.weight)
    table["Subset"] = fit.persons["Subset"]
    table = table.sort_values("RaterLuck", key=lambda luck: -luck.abs().round(9), kind="stable")
    text = "A fair score is the average that a person could expect if every facet were average."
    if fit.method == "MML":
        text += " It also leans towards the middle, the more so the fewer ratings there are."
    margin = ((table["FairUpper"] - table["FairLower"]) / 2).median()
    text += f" A typical one is known to within {points(fit, margin)} (95%)." if pd.notna(margin) else ""
    headers = {
        "Person": fit.person,
        "N": "Ratings",
        "ObservedAverage": "Average received",
        "RaterLuck": "Luck of the draw",
        "FairAverage": "Fair score",
        "FairLower": "95% from",
        "FairUpper": "to",
        "Measure": "Measure",
        "SE": "SE",
    }
    if np.ptp(table["RaterLuck"]) > 1e-6:
        title = f"Persons most affected by which {review.noun}s they had"
        caption = (
            f"Luck of the draw is how many points their {review.noun}s give above the panel, on average."
        )
        usual, most = (points(fit, size) for size in table["RaterLuck"].abs().agg(["median", "max"]))
        text += f" The draw of {review.noun}s was worth {usual} to a typical person, and at most {most}."
    else:
        title, caption = "Persons, highest first", ""
        table = table.sort_values("FairAverage", ascending=False, kind="stable")
        del headers["RaterLuck"]
    persons = Table("persons", title, table, "study_results", caption, headers, {"RaterLuck": "+.2f"}, 10)
    blocks = (Text(text), fair_plot(review.diagnostics), persons)
    return Section("fair_scores", "Fair scores", blocks, tuple(trust_findings(review)), order=40)


def fair_plot(diagnostics: MfrmDiagnostics) -> Plot:
    table = diagnostics.of(diagnostics.fit.person)[["ObservedAverage", "FairAverage"]]
    caption = "Each point is a person. Above the line, the fair score is higher than the average received."
    if len(table) > _MOST_POINTS:
        table = table.sample(_MOST_POINTS, random_state=0)
        caption += f" A random {_MOST_POINTS:,} are shown."
    return Plot("fair_scores", "fair_scores", "Observed and fair scores", {"persons": table}, caption)


@draws("fair_scores")
def draw_fair_scores(figure: "Figure", data: dict[str, Any]) -> None:
    table = data["persons"]
    figure.set_size_inches(4.8, 4)
    axes, ends = figure.subplots(), [table.min().min(), table.max().max()]
    axes.plot(ends, ends, color=GREY, linewidth=0.8)
    scatter(axes, table["ObservedAverage"], table["FairAverage"])
    axes.set(xlabel="Average received", ylabel="Fair score")
    axes.grid()
