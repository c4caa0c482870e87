"""Time at risk, laid against a grid of times, so that an intensity can be integrated over it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.compiled import kernel
from .history import History, Stretches
from .replay import count_up_to

# A duration term is integrated by Gauss and Legendre's rule, in panels of this width on a log scale of age.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_PANEL = 0.75
_BATCH = 1 << 15


class Exposure(NamedTuple):
    """Rows that say: this dyad has statistics[cell] for a `share` of the grid's intervals `low` to `high`."""

    dyad: np.ndarray
    cell: np.ndarray
    low: np.ndarray
    high: np.ndarray
    share: np.ndarray
    statistics: np.ndarray


def exposures(history: History, grid: np.ndarray, bar: Any = None) -> Iterator[Exposure]:
    """All time at risk between the ends of `grid`, dyad by dyad, in batches."""
    for batch in history.stretches(grid[0], grid[-1], bar):
        if history.moves:
            yield from _by_quadrature(history, batch, grid)
            continue
        cell, states = pd.factorize(batch.state, size_hint=1024)
        if len(grid) == 2:
            low, share = np.zeros(len(cell), int), (batch.until - batch.since) / (grid[1] - grid[0])
            yield Exposure(batch.dyad, cell, low, low + 1, share, history.statistics(states))
        else:
            row, low, high, share = _split(batch.since, batch.until, *_span(batch, grid), grid)
            yield Exposure(batch.dyad[row], cell[row], low, high, share, history.statistics(states))


def _span(batch: Stretches, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first interval that each stretch meets, and the one after its last."""
    last = count_up_to(grid, batch.until)
    return count_up_to(grid, batch.since) - 1, last - (grid[last - 1] == batch.until)


@kernel
def _split(
    since: np.ndarray, until: np.ndarray, first: np.ndarray, last: np.ndarray, grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each stretch as part of its first interval, a run of whole ones, and part of its last."""
    rows, shares, count = np.empty((3, 3 * len(since)), np.int64), np.empty(3 * len(since)), 0
    for row in range(len(since)):
        low = first[row]
        while low < last[row]:
            whole = last[row] - (until[row] < grid[last[row]])
            high = whole if since[row] <= grid[low] and whole > low else low + 1
            covered = min(until[row], grid[high]) - max(since[row], grid[low])
            rows[0, count], rows[1, count], rows[2, count] = row, low, high
            shares[count] = covered / (grid[high] - grid[low])
            count, low = count + 1, high
    return rows[0, :count], rows[1, :count], rows[2, :count], shares[:count]


def each_in_range(first: np.ndarray, last: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Every pair of a row and a number from its `first` up to its `last`, in batches."""
    reach = np.cumsum(last - first)
    for begin in range(0, reach[-1] if len(reach) else 0, _BATCH):
        place = np.arange(begin, min(begin + _BATCH, reach[-1]))
        row = np.searchsorted(reach, place, "right")
        yield row, place - reach[row] + last[row]


def _by_quadrature(history: History, batch: Stretches, grid: np.ndarray) -> Iterator[Exposure]:
    _, began, ended = history.log.interactions
    lengths = (np.minimum(ended, grid[-1]) - began)[began < np.minimum(ended, grid[-1])]
    # The integrand is smooth in log(scale + age), whichever the transformation and the unit of time.
    scale = min(1.0, np.median(lengths), *(term.K for term in history.terms if term.name == "duration"))
    for row, interval in each_in_range(*_span(batch, grid)):
        since = np.maximum(batch.since[row], grid[interval])
        length = np.minimum(batch.until[row], grid[interval + 1]) - since
        age = history.age(batch.state[row], since)
        width = np.log1p(length / (scale + age))
        panels = np.ceil(width / _PANEL).astype(int)
        for piece, panel in each_in_range(np.zeros_like(panels), panels):
            step, origin = (width / panels)[piece, None], age[piece, None]
            ages = origin + (scale + origin) * np.expm1(step * (panel[:, None] + (_NODES + 1) / 2))
            weight = (step * _WEIGHTS / 2 * (scale + ages)).ravel()
            source, low = row[piece].repeat(len(_NODES)), interval[piece].repeat(len(_NODES))
            table = history.statistics(batch.state[source], ages.ravel())
            share = weight / (grid[low + 1] - grid[low])
            yield Exposure(batch.dyad[source], np.arange(len(low)), low, low + 1, share, table)


def log_totals(log_rate: np.ndarray, low: np.ndarray, high: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` places, the log of the sum of the rates whose range `low` to `high` covers it."""
    totals = np.full(size, -np.inf)
    top = log_rate.max(initial=-np.inf)
    while top > -np.inf:
        # Rates too small to be held beside the largest wait for a round of their own.
        waiting = log_rate < top - 600
        with np.errstate(divide="ignore"):
            found = top + np.log(_cover(np.exp(log_rate - top) * ~waiting, low, high, size))
        totals = np.logaddexp(totals, found)
        log_rate, low, high = log_rate[waiting], low[waiting], high[waiting]
        top = log_rate.max(initial=-np.inf)
    return totals


@kernel
def _cover(rate: np.ndarray, low: np.ndarray, high: np.ndarray, size: int) -> np.ndarray:
    """Sums over ranges in a segment tree. A running sum would lose small rates after a large one left."""
    tree, everywhere = np.zeros(2 * size), 0.0
    for row in range(len(rate)):
        left, right = low[row] + size, high[row] + size
        if right - left == size:
            everywhere += rate[row]
            continue
        while left < right:
            tree[left] += rate[row] * (left & 1)
            tree[right - 1] += rate[row] * (right & 1)
            left, right = (left + 1) >> 1, right >> 1
    tree[1] += everywhere
    for node in range(2, 2 * size):
        tree[node] += tree[node >> 1]
    return tree[size:]
