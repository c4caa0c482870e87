"""Likelihood-ratio tests of differential functioning, on arrays.

One MML model has a mean and an SD for each group, and an offset for each level in each group. Every model that
is compared holds some offsets at zero, so a single likelihood serves them all, and each search starts with a
Newton step from derivatives that are already known. Nothing is centred: a slight ridge lets the steps ignore the
directions in which the likelihood is flat, and no contrast depends on those.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import chdtrc

from ..ratings.estimation import screen
from ..ratings.layout import Layout
from ..ratings.marginal import MarginalLikelihood
from ..ratings.model import Model, Origin, Ratings
from ..ratings.starting import starting_values
from .multiplicity import adjust_p
from .raters import ALPHA

_RIDGES = (1e-7, *(1e-3 * 4.0 ** np.arange(12)))
# A search ends when its next step would gain less log-likelihood than this. That step is then added unchecked.
_LAST_GAIN = 2e-3
_LEAST_LOG_SD = np.log(0.05)
# An offset is not identified when the other parameters leave it less than this share of its information.
_LEAST_SHARE = 1e-4
# How many ratings may be visited for the exact tests, in all.
_BUDGET = 20_000_000


class NoMaximum(Exception):
    """A search that failed."""


class Tests(NamedTuple):
    """Levels x pairs of groups, NaN where unavailable. `exact` and `anchor` have one entry for each level."""

    contrast: np.ndarray
    se: np.ndarray
    p: np.ndarray
    exact: np.ndarray
    anchor: np.ndarray


@dataclass(frozen=True, eq=False)
class _Point:
    """Parameters, with the log-likelihood and its derivatives for all of them."""

    at: np.ndarray
    value: float
    gradient: np.ndarray
    information: np.ndarray


class _Surface:
    """The likelihood with every offset. `slot` is levels x groups: each offset's place, or -1 if it has none."""

    def __init__(
        self, ratings: Ratings, model: Model, facet: int, group: np.ndarray, usable: np.ndarray
    ) -> None:
        n_groups = usable.shape[1]
        cell = ratings.n_levels + ratings.codes(facet) * n_groups + group[ratings.person]
        fixed = model.levels.fixed.copy()
        fixed[ratings.span(facet)] = np.nan  # a stale anchor must not pass for a difference between groups
        offset = usable & (usable.cumsum(axis=1) > 1)
        fixed = np.append(fixed, np.where(offset.ravel(), np.nan, 0.0))
        split = replace(
            ratings, levels=np.column_stack([ratings.levels, cell]), sizes=(*ratings.sizes, usable.size)
        )
        present, spread = np.unique(group[ratings.person]), np.zeros_like(group)
        spread[ratings.person] = np.searchsorted(present, group[ratings.person])
        regressors = np.eye(len(present))[spread]
        regressors[:, 0] = 1
        levels = replace(Origin.free(len(fixed)), fixed=fixed)
        persons = Origin.free(ratings.n_persons)
        model = Model("MML", levels, persons, model.sloped, regressors=regressors, spread_group=spread)
        # An offset held at zero does not make its ratings uninformative, so all offsets count as fixed here.
        held = replace(levels, fixed=np.append(fixed[: ratings.n_levels], np.zeros(usable.size)))
        informative = screen(split, replace(model, levels=held))
        rows = np.flatnonzero(informative.ratings)
        split = split.take(rows[np.argsort(split.person[rows], kind="stable")])
        informative.levels[ratings.n_levels + np.flatnonzero(offset)] = True
        layout = Layout(split, model, informative)
        slot = layout.slot
        self.likelihood, self.size = MarginalLikelihood(split, layout), len(rows)
        self.slot = slot[layout.levels[ratings.n_levels :]].reshape(usable.shape)
        self.log_sd, self.log_slope = slot[layout.log_sd], slot[layout.log_slope][slot[layout.log_slope] >= 0]
        self.start = starting_values(split, layout)[0][layout.free]
        self.start[self.slot[offset]] = 0.0

    def visit(self, at: np.ndarray) -> _Point:
        value, gradient, information, *_ = self.likelihood(at)
        if len(self.log_slope):  # the slopes' geometric mean of 1 sets the unit
            stiffness, total = information.diagonal()[self.log_slope].sum(), at[self.log_slope].sum()
            value -= abs(stiffness) * total**2 / 2
            gradient[self.log_slope] -= abs(stiffness) * total
            information[np.ix_(self.log_slope, self.log_slope)] += abs(stiffness)
        return _Point(at, value, gradient, information)

    def moving(self, here: _Point, freed: np.ndarray) -> np.ndarray:
        """The parameters of the model in which the `freed` levels have offsets."""
        moves = np.ones(len(here.at) + 1, bool)
        moves[self.slot[~freed]] = moves[-1] = False
        moves[self.log_sd] = (here.at[self.log_sd] > _LEAST_LOG_SD) | (here.gradient[self.log_sd] > 0)
        return np.flatnonzero(moves)

    def climb(
        self, here: _Point, freed: np.ndarray, tie: np.ndarray | None = None
    ) -> tuple[_Point, float, np.ndarray]:
        """The last point visited, the maximum, and where it is. With `tie`, those two offsets are equal."""
        row, feasible = np.zeros(len(here.at) + 1), tie is None
        if tie is not None:
            row[tie] = 1, -1
        for iteration in range(100):
            moving = self.moving(here, freed)
            gradient, block = here.gradient[moving], here.information[moving][:, moving]
            solved, across = _solve(block, np.column_stack([gradient, row[moving]])).T
            if tie is not None:
                solved = solved - across * (row[moving] @ (here.at[moving] + solved)) / (row[moving] @ across)
            step = np.zeros(len(here.at))
            step[moving] = solved
            gain = gradient @ solved - solved @ block @ solved / 2
            if feasible and gain < _LAST_GAIN and (iteration or gain < 1e-6):
                return here, here.value + gain, here.at + step
            step /= max(1.0, np.abs(step).max() / 2)
            for _ in range(20):
                at = here.at + step
                at[self.log_sd] = np.maximum(at[self.log_sd], _LEAST_LOG_SD)
                there = self.visit(at)
                if there.value > (here.value - 1e-9 * abs(here.value) if feasible else -np.inf):
                    break
                step /= 2
            else:
                break
            here, feasible = there, abs(row[:-1] @ there.at) < 1e-9
        raise NoMaximum

    def profile(self, here: _Point, freed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and information of the offsets, in the order of `slot`, once the rest has adjusted."""
        moving, slot = self.moving(here, freed), self.slot.ravel()
        cross = here.information[moving][:, slot] * (slot >= 0)
        solved = _solve(here.information[moving][:, moving], cross)
        own = here.information[slot][:, slot] * np.outer(slot >= 0, slot >= 0)
        information = own - cross.T @ solved
        information[np.diag_indices_from(own)] += 1e-7 * np.abs(own.diagonal()) + (own.diagonal() == 0)
        return here.gradient[slot] * (slot >= 0) - solved.T @ here.gradient[moving], information

    def covariance(self, here: _Point, freed: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Levels x groups x groups, for some of the freed `levels`."""
        moving = self.moving(here, freed)
        picked = (moving[:, None] == self.slot[levels].ravel()).astype(float)
        return _blocks(picked.T @ _solve(here.information[moving][:, moving], picked), self.slot.shape[1])

    def offsets(self, at: np.ndarray) -> np.ndarray:
        return np.append(at, 0.0)[self.slot]


def likelihood_tests(
    ratings: Ratings,
    model: Model,
    facet: int,
    group: np.ndarray,
    usable: np.ndarray,
    pairs: np.ndarray,
    exact_below: float = 1.0,
) -> Tests:
    """Test each level in each pair of groups, against the levels that have not been found to differ.

    `usable` is levels x groups. A level keeps the score test, which costs nothing, if its p is above `exact_below`.
    """
    surface = _Surface(ratings, model, facet, group, usable)
    testable = usable.sum(axis=1) > 1
    # Anchors must stay in the majority, or the rest could as well be the ones that differ.
    most_freed = (int(testable.sum()) - 1) // 2
    freed, here = np.zeros(len(usable), bool), surface.visit(surface.start)
    while True:
        here, top, at = surface.climb(here, freed)
        gradient, information = surface.profile(here, freed)
        suspects = _suspects(gradient, information, surface.slot >= 0, freed, most_freed)
        if not suspects:
            tests = _test(surface, (here, top, at), gradient, information, freed, usable, pairs, exact_below)
            smallest = np.nan_to_num(adjust_p(tests.p), nan=1).min(axis=1) + freed
            if smallest.min() > ALPHA or freed.sum() >= most_freed:
                return tests
            suspects = [int(smallest.argmin())]
        freed[suspects] = True


def _suspects(
    gradient: np.ndarray, information: np.ndarray, has_offset: np.ndarray, freed: np.ndarray, most: int
) -> list[int]:
    """The anchors that clearly differ by the score test, each judged once those before it are set free."""
    found: list[int] = []
    width, df = has_offset.shape[1], has_offset.sum(axis=1) * ~freed
    while freed.sum() + len(found) < most:
        scores = gradient.reshape(-1, width, 1)
        statistic = (scores * np.linalg.solve(_blocks(information, width), scores)).sum(axis=(1, 2))
        level = int(np.argmax(np.where(df > 0, statistic - df, -np.inf)))
        if not chdtrc(df[level], statistic[level]) * has_offset.any(axis=1).sum() <= ALPHA / 2:
            break
        own = slice(level * width, (level + 1) * width)
        sweep = np.linalg.solve(information[own, own], information[own]).T
        gradient, information = gradient - sweep @ gradient[own], information - sweep @ information[own]
        information[own, own], df[level] = np.eye(width), 0
        found.append(level)
    return found


def _test(
    surface: _Surface,
    base: tuple[_Point, float, np.ndarray],
    gradient: np.ndarray,
    information: np.ndarray,
    freed: np.ndarray,
    usable: np.ndarray,
    pairs: np.ndarray,
    exact_below: float,
) -> Tests:
    """Approximate every test from the derivatives at `base`, then maximize for as many as can be afforded."""
    here, top, at = base
    has_offset, (first, second) = surface.slot >= 0, pairs.T

    def compare(offsets: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variance = covariance[..., first, first] + covariance[..., second, second]
        return offsets[..., first] - offsets[..., second], variance - 2 * covariance[..., first, second]

    covariance = np.linalg.inv(_blocks(information, usable.shape[1]))
    covariance *= has_offset[:, :, None] & has_offset[:, None, :]
    offsets = np.einsum("lgh,lh->lg", covariance, gradient.reshape(usable.shape))
    if freed.any():
        offsets[freed], covariance[freed] = surface.offsets(at)[freed], surface.covariance(here, freed, freed)
    contrast, variance = compare(offsets, covariance)
    own = np.append(np.abs(here.information.diagonal()), np.inf)[surface.slot]
    identified = (variance > 0) & (variance * np.minimum(own[:, first], own[:, second]) < 1 / _LEAST_SHARE)
    known = usable[:, first] & usable[:, second] & identified
    statistic = contrast**2 / np.where(known, variance, np.nan)

    strength, exact = np.nan_to_num(statistic, nan=-1).max(axis=1), np.zeros(len(usable), bool)
    budget = _BUDGET
    for level in np.argsort(-strength):
        budget -= (surface.size + len(at) ** 2) * known[level].sum()
        if budget < 0 or not chdtrc(1, strength[level]) <= exact_below or strength[level] < 0:
            break
        wider = freed | (np.arange(len(freed)) == level)
        try:
            there, peak, where = base if freed[level] else surface.climb(here, wider)
            # With two groups, tying an anchor's offsets gives the model that is already fitted.
            nested = not freed[level] and usable[level].sum() == 2
            ties = surface.slot[level][pairs[known[level]]]
            nulls = np.array([top if nested else surface.climb(there, wider, tie)[1] for tie in ties])
        except NoMaximum:
            continue
        contrast[level], variance[level] = compare(
            surface.offsets(where)[level], surface.covariance(there, wider, np.array([level]))[0]
        )
        statistic[level, known[level]], exact[level] = np.maximum(2 * (peak - nulls), 0), True
    contrast, variance = (np.where(known, values, np.nan) for values in (contrast, variance))
    return Tests(contrast, np.sqrt(variance), chdtrc(1, statistic), exact, ~freed & (usable.sum(axis=1) > 1))


def _blocks(matrix: np.ndarray, width: int) -> np.ndarray:
    """The square blocks on the diagonal."""
    levels = np.arange(len(matrix) // width)
    return matrix.reshape(len(levels), width, len(levels), width)[levels, :, levels]


def _solve(information: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The inverse times `right`, with the least ridge that makes the matrix positive definite."""
    diagonal = np.diag(np.abs(information.diagonal()) + 1e-3)
    for ridge in _RIDGES:
        _, solution, failed = lapack.dposv(information + ridge * diagonal, right)
        if not failed:
            return solution
    raise NoMaximum
