"""A reading of each rater: severity, consistency, use of the scale's width, and halo."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..ratings.estimation import Estimate, estimate
from ..ratings.model import Ratings, combinations
from ..ratings.result import MfrmFit
from .residuals import Residuals, ratio, zstd

# A rater is flagged only for a difference that is both beyond chance and this large.
SHIFT_IN_SDS = 1 / 3
NOISY = 1.3
# Raters who mostly work alone have low infit, which must not make the others look erratic.
NOISY_INFIT = 1.2
NARROW, WIDE = 0.8, 1.25
HALO = 0.8
ALPHA = 0.05
# With less, a rater's pattern of scores is not judged.
LEAST_RATINGS, LEAST_WORKS, LEAST_RATERS = 20, 5, 3

_RATER = re.compile(
    "rater|judge|review|marker|examiner|grader|assessor|annotator|scorer|reader|evaluator|teacher|llm|model",
    re.I,
)
_CRITERION = re.compile("criteri|item|trait|domain|question|dimension|aspect", re.I)
_SETTING = re.compile("task|prompt|occasion|topic|essay|session", re.I)


def names_raters(facet: str) -> bool:
    """Whether a facet could hold raters, going by its name."""
    return bool(_RATER.search(facet)) or not (_CRITERION.search(facet) or _SETTING.search(facet))


def likely_rater_facet(fit: MfrmFit) -> str:
    """The facet that most likely holds the raters, going by its name."""
    return min(fit.facets, key=lambda facet: (not _RATER.search(facet), not names_raters(facet)))


def likely_criterion_facet(fit: MfrmFit, rater_facet: str) -> str | None:
    """The facet on whose levels a rater scores one piece of work several times, if there is one."""
    others = [facet for facet in fit.facets if facet != rater_facet and not _SETTING.search(facet)]
    others = [facet for facet in others if len(fit.labels(facet)) > 1 and not _RATER.search(facet)]
    return min(others, key=lambda facet: not _CRITERION.search(facet), default=None)


def on_panel_scale(fit: MfrmFit, facet: str) -> tuple[Ratings, Estimate]:
    """The fit, or if each rater has thresholds that would hide their habits, one in which they share a set."""
    own = fit.specification.own_scale
    if fit.step_facet != facet or (own is not None and own.any()):
        return fit.ratings, fit.estimate
    ratings = replace(fit.ratings, step_facet=None)
    model = replace(fit.specification, sloped=False, step_anchors=None, own_scale=None)
    return ratings, estimate(ratings, model, standard_errors=False)


def rater_table(fit: MfrmFit, facet: str, elements: pd.DataFrame, residuals: Residuals) -> pd.DataFrame:
    """One row for each rater, whose rows of the element table are `elements`."""
    rater, criterion = fit.codes(facet), likely_criterion_facet(fit, facet)
    work, example = combinations(fit.ratings.person, *(fit.codes(f) for f in fit.facets if f != criterion))
    panel = _Panel(work, rater[example], len(elements))
    noise, erratic = panel.compare(residuals, residuals.raw**2, residuals.variance)

    ratings, shared = on_panel_scale(fit, facet)
    residuals = residuals if shared is fit.estimate else Residuals.of(ratings, shared)
    spread, unusual = panel.compare(residuals, *_squares_about_means(residuals, rater))
    within, alike = panel.compare(residuals, *_squares_about_means(residuals, work))
    # Keeping to the middle also makes criteria look alike, and is not halo.
    spread, distinction = np.sqrt(spread), np.sqrt(ratio(within, np.minimum(spread, 1)))
    return pd.DataFrame(
        {
            "Level": elements["Level"].array,
            **_severity(fit, facet, elements),
            "Noise": noise,
            "Erratic": _flag(
                noise, erratic & (noise >= NOISY) & (elements["Infit"].to_numpy() >= NOISY_INFIT)
            ),
            "Spread": spread,
            "Central": _flag(spread, unusual & (spread <= NARROW)),
            "Wide": _flag(spread, unusual & (spread >= WIDE)),
            "Distinction": distinction if criterion else np.nan,
            "Halo": _flag(distinction if criterion else distinction * np.nan, alike & (distinction <= HALO)),
        }
    )


def _severity(fit: MfrmFit, facet: str, elements: pd.DataFrame) -> dict[str, object]:
    usual = elements[~elements["Extreme"]]
    shift = (elements["FairAverage"] - usual["FairAverage"].mean()).to_numpy()
    if facet in fit.dummy_facets or len(elements) < 2:
        shift = shift * np.nan
    z = (elements["Measure"] - usual["Measure"].mean()) / elements["SE"].fillna(elements["ModelSE"])
    clear = _beyond_chance(z.to_numpy()) & (np.abs(shift) >= least_shift(fit))
    return {
        "Shift": shift,
        "Severe": _flag(shift, clear & (shift < 0)),
        "Lenient": _flag(shift, clear & (shift > 0)),
    }


def least_shift(fit: MfrmFit) -> float:
    """The smallest difference in score units that is worth a coordinator's attention."""
    return SHIFT_IN_SDS * fit.spacing * float(fit.ratings.category.std())


def _squares_about_means(residuals: Residuals, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each rating's squared distance from its group's mean score, and what the model expects of it."""

    def mean(values: np.ndarray) -> np.ndarray:
        total = residuals.weighted(lambda each: np.bincount(group, each), values)
        return ratio(total, np.bincount(group, residuals.weight))[group]

    gap = residuals.expected - mean(residuals.expected)
    own_share = ratio(1.0, np.bincount(group, residuals.weight > 0))[group]
    return (gap + residuals.raw - mean(residuals.raw)) ** 2, gap**2 + residuals.variance * (1 - own_share)


class _Panel:
    """Compares raters piece of work by piece of work, since one rater's scores for one piece are not independent."""

    def __init__(self, work: np.ndarray, rater_of_work: np.ndarray, raters: int) -> None:
        self.work, self.rater, self.raters = work, rater_of_work, raters

    def compare(
        self, residuals: Residuals, observed: np.ndarray, expected: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each rater's sum of squares over its expectation, with the median rater at 1. Is that beyond chance?"""
        ratings, observed, expected = (
            residuals.weighted(lambda each: np.bincount(self.work, each), values)
            for values in (1.0, observed, expected)
        )
        counts = expected > 1e-12
        size = self._total(expected)
        own = ratio(self._total(observed), size)
        judged = (self._total(ratings * counts) >= LEAST_RATINGS) & (self._total(counts) >= LEAST_WORKS)
        if judged.sum() < LEAST_RATERS or not (typical := np.median(own[judged])) > 1e-9:
            return np.full(self.raters, np.nan), np.zeros(self.raters, bool)
        dispersion = np.sum((observed / typical - expected) ** 2) / np.sum(expected**2)
        relative = np.where(judged, own / typical, np.nan)
        return relative, _beyond_chance(zstd(relative, ratio(dispersion * self._total(expected**2), size**2)))

    def _total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.rater, values, self.raters)


def _beyond_chance(z: np.ndarray) -> np.ndarray:
    """Two-sided, with Bonferroni's allowance for the number of raters."""
    return 2 * ndtr(-np.abs(z)) * np.isfinite(z).sum() < ALPHA


def _flag(value: np.ndarray, raised: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.arrays.BooleanArray(raised & ~np.isnan(value), np.isnan(value))
