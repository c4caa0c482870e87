"""The marginal likelihood (MML), by the trapezoid rule on a grid that follows the data.

Each facet cell is tabulated once on an evenly spaced grid. The spacing is a fraction of the narrowest
posterior SD that the ratings allow, and persons with wider posteriors use every few nodes.
"""

import numpy as np

from ..core.compiled import kernel
from .derivatives import Evaluation, add_expected, add_observed, cell_slots, mean_logit, scatter
from .layout import Layout
from .likelihood import Scales, central_moment, respond
from .model import Ratings, combinations

# The rule's error for a normal density is about exp(-2 pi^2 (SD / spacing)^2), here 1e-15.
_SPACING_IN_SDS = 0.75
_WIDEST_SPACING = 0.5
_REACH_IN_SDS = 8.0
# Nodes whose log posterior is this far below its peak are passed over.
_NEGLIGIBLE = 23.0
_MOST_TABLE_ENTRIES = 25_000_000


class MarginalLikelihood:
    """Evaluates the log-likelihood of `ratings`, sorted by person, with the persons integrated out."""

    def __init__(self, ratings: Ratings, layout: Layout, least_nodes: int | None = None) -> None:
        self.ratings, self.layout, self.scale = ratings, layout, ratings.scale
        self.least_nodes, self.reach, self.nodes = least_nodes or 2, _REACH_IN_SDS, 0
        self.starts = np.searchsorted(ratings.person, np.arange(ratings.n_persons + 1))
        self.cell, example = combinations(self.scale, *ratings.levels.T)
        self.cell_levels, self.cell_scale = ratings.levels[example], self.scale[example]

    def __call__(self, free_values: np.ndarray) -> Evaluation:
        layout = self.layout
        vector = layout.full(free_values)
        mean, sd = (
            layout.design @ vector[layout.coefficients],
            np.exp(vector[layout.log_sd])[layout.spread_group],
        )
        return self.integrate(layout.scales(vector), vector[layout.levels], mean, sd)

    def integrate(self, scales: Scales, measures: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> Evaluation:
        """Evaluate at these scales and severities, given each person's prior mean and SD."""
        ratings, layout = self.ratings, self.layout
        severity = measures[self.cell_levels].sum(axis=1)
        most = ratings.by_person(
            ratings.weight * _peak_information(scales.cumulative, scales.slopes)[self.scale]
        )
        spacing = np.minimum(_SPACING_IN_SDS / np.sqrt(most + sd**-2), _WIDEST_SPACING)
        centre, width, everyone = mean, sd, slice(0, ratings.n_persons)
        if not self._fits(len(severity), self._grid(everyone, centre, width, spacing)):
            centre, width = self._modes(scales, severity, mean, sd)
            # Far from the thresholds a posterior is much wider than the bound on information suggests.
            spacing = np.maximum(spacing, np.minimum(width / 8, _WIDEST_SPACING))

        slot, size = layout.slot, int(layout.free.sum())
        gradient, information = np.zeros(size), np.zeros((size, size))
        theta, theta_sd = np.empty(ratings.n_persons), np.empty(ratings.n_persons)
        value, parts = 0.0, [everyone]
        while parts:
            part = parts.pop()
            rows = slice(self.starts[part.start], self.starts[part.stop])
            cells, cell = np.arange(len(severity)), self.cell
            if part != everyone:
                cells, cell = np.unique(self.cell[rows], return_inverse=True)
            first, step, count = grid = self._grid(part, centre, width, spacing)
            if not self._fits(len(cells), grid) and part.stop - part.start > 1:
                middle = (part.start + part.stop) // 2
                parts += [slice(part.start, middle), slice(middle, part.stop)]
                continue
            self.nodes = count
            stride = np.maximum(np.minimum(spacing[part] // step, count // max(self.least_nodes, 16)), 1)
            value += _accumulate(
                (
                    self.starts[part.start : part.stop + 1] - rows.start,
                    cell,
                    ratings.category[rows],
                    ratings.weight[rows],
                ),
                (self.cell_levels[cells], self.cell_scale[cells], severity[cells]),
                (scales.cumulative, scales.slopes),
                (slot[layout.levels], slot[layout.by_scale], slot[layout.coefficients]),
                (mean[part], sd[part], layout.design[part], slot[layout.log_sd][layout.spread_group[part]]),
                (first + step * np.arange(count), stride.astype(np.int64)),
                (gradient, information, theta[part], theta_sd[part]),
            )
        if value == np.inf:  # a posterior ran off the grid
            self.reach *= 1.5
            del information
            return self.integrate(scales, measures, mean, sd)
        return Evaluation(value, gradient, information, theta, theta_sd)

    def _grid(
        self, part: slice, centre: np.ndarray, width: np.ndarray, spacing: np.ndarray
    ) -> tuple[float, float, int]:
        """The first node, the spacing and the number of nodes that cover these persons."""
        low, high = (
            (centre[part] - self.reach * width[part]).min(),
            (centre[part] + self.reach * width[part]).max(),
        )
        count = max(int(np.ceil((high - low) / spacing[part].min())) + 1, self.least_nodes)
        return low, (high - low) / (count - 1), count

    def _fits(self, n_cells: int, grid: tuple[float, float, int]) -> bool:
        return n_cells * grid[2] * (self.ratings.n_categories + 4) <= _MOST_TABLE_ENTRIES

    def _modes(
        self, scales: Scales, severity: np.ndarray, mean: np.ndarray, sd: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each posterior's mode and width, so that a grid need cover only the persons that use it."""
        ratings = self.ratings
        weight, eta = ratings.weight * scales.slopes[self.scale], mean[ratings.person] - severity[self.cell]
        total = ratings.by_person(weight * ratings.category)
        shift, precision = scales.solve_shifts(eta, self.scale, weight, ratings.person, total, sd**-2)
        return mean + np.nan_to_num(shift), precision**-0.5


@kernel
def _peak_information(cumulative: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """About the most that one rating on each scale can tell: it peaks where two categories are equally likely."""
    peak, chance = np.zeros(len(slopes)), np.empty(cumulative.shape[1])
    for s in range(len(slopes)):
        for j in range(len(chance)):
            for k in range(j):
                eta = (cumulative[s, j] - cumulative[s, k]) / (j - k)
                if np.isfinite(eta):
                    mean = respond(eta, cumulative[s], slopes[s], chance)[0]
                    peak[s] = max(peak[s], slopes[s] * slopes[s] * central_moment(chance, mean, False))
    return peak


@kernel
def _tabulate(cells: tuple, scales: tuple, nodes: np.ndarray) -> np.ndarray:
    """Cells x rows x nodes. The rows are the mean, each probability, the mean logit and the log normalizer."""
    _, cell_scale, severity = cells
    cumulative, slopes = scales
    chance = np.empty(cumulative.shape[1])
    table = np.empty((len(severity), len(chance) + 3, len(nodes)))
    for c in range(len(severity)):
        own, slope = cumulative[cell_scale[c]], slopes[cell_scale[c]]
        for q in range(len(nodes)):
            table[c, 0, q], table[c, -1, q] = respond(nodes[q] - severity[c], own, slope, chance)
            table[c, -2, q] = mean_logit(chance, nodes[q] - severity[c], own, slope)
            for k in range(len(chance)):
                table[c, 1 + k, q] = chance[k]
    return table


@kernel
def _accumulate(
    ratings: tuple, cells: tuple, scales: tuple, slot: tuple, prior: tuple, grid: tuple, out: tuple
) -> float:
    """Add up the derivatives by Louis's identity: the complete information less the scores' covariance.

    Returns the log-likelihood, or +inf if the grid is too short for some posterior.
    """
    starts, cell, category, weight = ratings
    cell_levels, cell_scale, severity = cells
    cumulative, slopes = scales
    level_slot, scale_slot, coefficient_slot = slot
    mean, sd, design, sd_slot = prior
    nodes, stride = grid
    gradient, information, theta, theta_sd = out
    table, n_nodes, width = _tabulate(cells, scales, nodes), len(nodes), cumulative.shape[1] + 2
    mass, cell_gradient = np.zeros((len(severity), n_nodes)), np.zeros((len(severity), width))
    slots, local = (
        np.empty(cell_levels.shape[1] + width, np.int64),
        np.empty(cell_levels.shape[1] + width, np.int64),
    )
    touched, row_of = np.empty(len(gradient), np.int64), np.full(len(gradient), -1)
    log_posterior, posterior, z, weighted = (
        np.empty(n_nodes),
        np.empty(n_nodes),
        np.empty(n_nodes),
        np.empty(n_nodes),
    )
    scores = np.zeros((len(gradient), n_nodes))  # pages that are never touched take no memory
    value = 0.0
    for p in range(len(starts) - 1):
        every, total = stride[p], 0.0
        used = (n_nodes - 1) // every + 1
        for i in range(starts[p], starts[p + 1]):
            c, s = cell[i], cell_scale[cell[i]]
            total += weight[i] * slopes[s] * category[i]
            value -= weight[i] * slopes[s] * (category[i] * severity[c] + cumulative[s, category[i]])
        for q in range(used):
            log_posterior[q] = total * nodes[q * every] - ((nodes[q * every] - mean[p]) / sd[p]) ** 2 / 2
        for i in range(starts[p], starts[p + 1]):
            normalizer, w = table[cell[i], width], weight[i]
            for q in range(used):
                log_posterior[q] -= w * normalizer[np.uint64(q * every)]
        peak = log_posterior[:used].max()
        if not np.isfinite(peak):
            return np.nan
        if max(log_posterior[0], log_posterior[used - 1]) > peak - 18.0:
            return np.inf
        low, high = 0, used
        while log_posterior[low] < peak - _NEGLIGIBLE:
            low += 1
        while log_posterior[high - 1] < peak - _NEGLIGIBLE:
            high -= 1
        n, first, area, z_mean, z_square = high - low, low * every, 0.0, 0.0, 0.0
        for q in range(n):
            posterior[q], z[q] = (
                np.exp(log_posterior[low + q] - peak),
                (nodes[first + q * every] - mean[p]) / sd[p],
            )
            area += posterior[q]
        for q in range(n):
            posterior[q] /= area
            z_mean += posterior[q] * z[q]
            z_square += posterior[q] * z[q] * z[q]
        value += peak + np.log(area * every * (nodes[1] - nodes[0]) / (sd[p] * np.sqrt(2 * np.pi)))
        theta[p], theta_sd[p] = mean[p] + sd[p] * z_mean, sd[p] * np.sqrt(z_square - z_mean * z_mean)

        # Each touched parameter's score at each node, but for a constant.
        rows = 0
        for i in range(starts[p], starts[p + 1]):
            c, s, x, w = cell[i], cell_scale[cell[i]], category[i], weight[i]
            add_observed(
                x,
                slopes[s] * (x * (theta[p] - severity[c]) - cumulative[s, x]),
                slopes[s],
                w,
                cell_gradient[c],
            )
            for q in range(n):
                mass[c, np.uint64(first + q * every)] += w * posterior[q]
            for j in range(cell_slots(cell_levels[c], level_slot, scale_slot[s], slots, local)):
                if row_of[slots[j]] < 0:
                    row_of[slots[j]], touched[rows] = rows, slots[j]
                    scores[rows, :n] = 0.0
                    rows += 1
                r, k, factor = row_of[slots[j]], local[j], w * slopes[s]
                if k == width - 1:
                    for q in range(n):
                        scores[r, q] += factor * x * sd[p] * z[q]
                    factor = -w
                for q in range(n):
                    scores[r, q] += factor * table[c, k, np.uint64(first + q * every)]
        spread = sd_slot[p]
        for b in range(len(coefficient_slot)):
            at, factor = coefficient_slot[b], design[p, b] / sd[p]
            if at >= 0:
                for q in range(n):
                    scores[rows, q] = factor * z[q]
                touched[rows], rows = at, rows + 1
                gradient[at] += factor * z_mean
                for other in range(len(coefficient_slot)):
                    if coefficient_slot[other] >= 0:
                        information[at, coefficient_slot[other]] += factor * design[p, other] / sd[p]
                if spread >= 0:
                    information[at, spread] += 2 * factor * z_mean
                    information[spread, at] += 2 * factor * z_mean
        if spread >= 0:
            for q in range(n):
                scores[rows, q] = z[q] * z[q]
            touched[rows], rows = spread, rows + 1
            gradient[spread] += z_square - 1
            information[spread, spread] += 2 * z_square
        _subtract_covariance(scores, touched, rows, posterior[:n], weighted, information)
        for r in range(rows):
            row_of[touched[r]] = -1

    chance, cell_information = np.empty(width - 2), np.empty((width, width))
    for c in range(len(severity)):
        s = cell_scale[c]
        cell_information.fill(0.0)
        for q in range(n_nodes):
            if mass[c, q] > 0:
                for k in range(len(chance)):
                    chance[k] = table[c, 1 + k, q]
                eta = nodes[q] - severity[c]
                add_expected(
                    chance,
                    table[c, 0, q],
                    eta,
                    cumulative[s],
                    slopes[s],
                    mass[c, q],
                    cell_gradient[c],
                    cell_information,
                )
        count = cell_slots(cell_levels[c], level_slot, scale_slot[s], slots, local)
        scatter(slots, local, count, cell_gradient[c], cell_information, gradient, information)
    return value


@kernel
def _subtract_covariance(
    scores: np.ndarray,
    touched: np.ndarray,
    rows: int,
    posterior: np.ndarray,
    weighted: np.ndarray,
    information: np.ndarray,
) -> None:
    n = len(posterior)
    for r in range(rows):
        average = 0.0
        for q in range(n):
            average += posterior[q] * scores[r, q]
        for q in range(n):
            scores[r, q] -= average
            weighted[q] = posterior[q] * scores[r, q]
        for other in range(r + 1):
            both = 0.0
            for q in range(n):
                both += weighted[q] * scores[other, q]
            information[touched[r], touched[other]] -= both
            if other < r:
                information[touched[other], touched[r]] -= both
