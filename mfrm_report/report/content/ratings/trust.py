"""Whether the results can be trusted, and the faults outside the raters that bear on that."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ....core.notes import Note, named
from ....diagnostics.raters import LEAST_RATINGS, NOISY, NOISY_INFIT, beyond_chance
from ...model import VERDICT, Section
from .levels import fit_plot
from .review import Review, points, size_of

_RELIABLE = 0.8
_RATINGS_AN_ESTIMATE = 10
# The fit's warnings that put its reliability in doubt.
_DOUBTS = {"jml_bias": "JML overstates it here", "repeated_ratings": "repeated ratings may inflate it"}


def verdict(review: Review) -> Iterator[Note]:
    """Whether the persons' measures can be relied on, unless a critical note has said that they cannot."""
    fit, reliability = review.fit, round(review.separation(review.fit.person)["Reliability"], 2)
    if pd.isna(reliability) or any(note.severity == "critical" for note in fit.notes):
        return
    doubts = [_DOUBTS[note.code] for note in fit.notes if note.code in _DOUBTS and note.severity == "warning"]
    doubts += ["some anchors no longer hold"] * (not review.displaced.empty)
    if len(fit.data) < _RATINGS_AN_ESTIMATE * (estimates := fit.ratings.n_levels + len(fit.steps)):
        doubts.append(
            f"so few ratings for {estimates:,} measures and thresholds leave them rough, and flatter it"
        )
    figure = f"reliability is {min(reliability, 0.99):.2f}{' or more' * int(reliability > 0.99)}"
    if reliability >= _RELIABLE and not doubts:
        text = f"The model converged on {size_of(fit)}, and it tells persons apart well: {figure}."
        yield Note(VERDICT, "good", f"The results can be trusted. {text}")
        return
    text = f"Use the results with care. The model converged on {size_of(fit)}, and {figure}"
    if reliability < _RELIABLE:
        text += ": weak for deciding on one person" if reliability >= 0.6 else ": too low to rank persons"
    text += "."
    if doubts:
        text += f" {'But' if reliability >= _RELIABLE else 'Besides,'} {'; '.join(doubts)}."
    elif reliability > 0.1:
        # Spearman and Brown's formula.
        now = len(fit.data) / len(fit.persons)
        needed = np.ceil(now * _RELIABLE * (1 - reliability) / (reliability * (1 - _RELIABLE)))
        text += f" To reach {_RELIABLE}, a person needs about {needed:,.0f} ratings, against {now:,.1f} now."
    yield Note(VERDICT, "warning", text)


def anchor_findings(review: Review) -> Iterator[Note]:
    for facet, rows in review.displaced.groupby("Facet", sort=False):
        label, gap = rows[["Level", "Gap"]].iloc[0]
        text = (
            f"The anchors of {facet} {named(str(facet), rows['Level'])} no longer match the ratings. Scores under "
            f"{named(str(facet), label)} are {points(review.fit, gap)} {'higher' if gap > 0 else 'lower'} than "
            "its anchor predicts. The measures and fair scores still use the anchors, and so are off. Find who "
            "changed with 'mfrm-report drift', and anchor only the rest."
        )
        yield Note("anchors_displaced", "warning", text)


def misfit_sections(review: Review) -> Iterator[Section]:
    """A section for each facet, other than the raters, that has a level which does not work like the rest."""
    for facet in (facet for facet in review.fit.facets if facet != review.facet):
        table = review.diagnostics.of(facet)
        infit, enough = table["Infit"], table["N"] >= LEAST_RATINGS
        high = (
            enough
            & (infit >= max(NOISY * infit.median(), NOISY_INFIT))
            & beyond_chance(table["InfitZSTD"].to_numpy())
        )
        if enough.sum() < 3 or not high.any():
            continue
        rows = table[high].sort_values("Infit", ascending=False)
        text = (
            f"Scores on {facet} {named(facet, rows['Level'])} follow the persons' measures less well than the rest "
            f"(infit {'up to ' * (len(rows) > 1)}{infit[high].max():.2f}, where the median is {infit.median():.2f}). "
        )
        if (rows["PointMeasure"] < 0.1).any():
            text += "Check for a scale that runs the other way, and mend this first: it can make raters look biased."
        else:
            text += "They may measure something else, or have unclear descriptors. That can make raters look biased."
        finding = Note("level_misfit", "warning", text)
        yield Section("misfit", f"Fit of {facet}", (fit_plot(review, facet, high),), (finding,), order=22)
