"""The log-likelihood of one intensity, with its exact gradient and information.

The parameters are, in order: the coefficients, the baseline levels, the sender effects and the receiver
effects. Undirected events have one effect an actor, and a model without `degrees` has one that stays at zero.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.compiled import kernel
from .exposure import Exposure, exposures
from .history import History

# Time at risk past this many bytes is not kept, but worked out again at each evaluation.
_KEPT_BYTES = 1_500_000_000


class _Block(NamedTuple):
    """Exposure with equal rows merged. A cell is a row of statistics over a range of intervals."""

    pairs: np.ndarray
    cell: np.ndarray
    share: np.ndarray
    statistics: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Likelihood:
    """Of the events at `dyads` and `times`, on a baseline whose intervals have the bounds `edges`."""

    def __init__(
        self,
        history: History,
        dyads: np.ndarray,
        times: np.ndarray,
        edges: np.ndarray,
        degrees: bool,
        bar: Any,
    ) -> None:
        self.history, self.edges, self.degrees, self.bar = history, edges, degrees, bar
        n = history.setting.n
        self.offset = n if degrees and history.setting.directed else 0
        terms, intervals = len(history.terms), len(edges) - 1
        self.terms, self.levels = slice(terms), slice(terms, terms + intervals)
        self.actors = slice(self.levels.stop, self.levels.stop + (n + self.offset if degrees else 1))
        self.states = states = history.states(dyads, times)
        self.not_at_risk = int((~history.at_risk(states)).sum())
        table = history.statistics_at(states, times)
        senders, receivers = np.divmod(dyads * degrees, n)
        self.observed = np.concatenate(
            [
                table.sum(axis=0),
                np.bincount(np.searchsorted(edges, times) - 1, minlength=intervals),
                np.bincount(
                    np.append(senders, receivers + self.offset), minlength=(n + self.offset) ** degrees
                ),
            ]
        )
        # How far a unit of each parameter can move a log intensity.
        self.reach = np.ones(len(self.observed))
        self._kept: list[_Block] = []
        self._complete, held = True, 0
        low, high = table.min(axis=0), table.max(axis=0)
        for block in self._fresh_blocks():
            low, high = np.minimum(low, block.statistics.min(0)), np.maximum(high, block.statistics.max(0))
            held += sum(array.nbytes for array in block)
            self._complete = held <= _KEPT_BYTES
            self._kept += [block] * self._complete
        self.reach[1:terms] = (high - low)[1:]

    def _fresh_blocks(self) -> Iterator[_Block]:
        self.bar.reset()
        return map(self._merged, exposures(self.history, self.edges, self.bar))

    def _merged(self, rows: Exposure) -> _Block:
        table, cell, size = rows.statistics, rows.cell, len(self.edges)
        low, high = np.zeros(len(table), int), np.ones(len(table), int)
        if size > 2:
            cell, keys = pd.factorize((cell * size + rows.low) * size + rows.high, size_hint=1024)
            table, low, high = table[keys // size**2], keys // size % size, keys % size
        dyad, cell, share = _merge(rows.dyad * self.degrees, cell, rows.share, len(table))
        pairs = np.array(np.divmod(dyad, np.int32(self.history.setting.n)), np.int16)
        pairs[1] += self.offset
        return _Block(pairs, cell.copy(), share.copy(), table, low.astype(np.int16), high.astype(np.int16))

    def evaluate(self, theta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log-likelihood, its gradient, and the information, of which the upper triangle is filled."""
        terms, levels, actors = self.terms, self.levels, self.actors
        size, p, m = len(theta), terms.stop, actors.stop - actors.start
        information = np.zeros((size, size))
        by_actor, by_step = np.zeros((m, p)), np.zeros((p + m, len(self.edges)))
        with np.errstate(all="ignore"):
            weight = np.exp(theta[levels]) * np.diff(self.edges)
            clock, factor = np.append(0, np.cumsum(weight)), np.exp(theta[actors])
            rest = () if self._complete else islice(self._fresh_blocks(), len(self._kept), None)
            for blocks in (self._kept, rest):
                for block in blocks:
                    rate = np.exp(block.statistics @ theta[terms])
                    _integrate(*block, rate, clock, factor, information, by_actor, by_step)
            by_level = np.cumsum(by_step[:, :-1], axis=1) * weight
            information[terms, levels], information[levels, actors] = by_level[:p], by_level[p:].T
            information[terms, actors] = by_actor.T
            # Being the intercept's, the first row holds what the model expects of each observed sum.
            expected = information[0].copy()
            others = np.arange(p, size)
            information[others, others] = expected[p:]
            finite = np.isfinite(theta)
            return self.observed[finite] @ theta[finite] - expected[0], self.observed - expected, information


@kernel
def _merge(
    dyad: np.ndarray, cell: np.ndarray, share: np.ndarray, cells: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add up the rows with the same dyad and cell, given that each dyad's rows lie together."""
    rows, shares = np.empty((2, len(cell)), np.int32), np.empty(len(cell))
    latest, count = np.full(cells, -1), 0
    for row in range(len(cell)):
        place = latest[cell[row]]
        if place >= 0 and rows[0, place] == dyad[row]:
            shares[place] += share[row]
        else:
            rows[0, count], rows[1, count], shares[count] = dyad[row], cell[row], share[row]
            latest[cell[row]] = count
            count += 1
    return rows[0, :count], rows[1, :count], shares[:count]


@kernel
def _integrate(
    pairs: np.ndarray,
    cell: np.ndarray,
    share: np.ndarray,
    table: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    rate: np.ndarray,
    clock: np.ndarray,
    factor: np.ndarray,
    information: np.ndarray,
    by_actor: np.ndarray,
    by_step: np.ndarray,
) -> None:
    """Add a block's integrated intensity to the information. `clock` is the integrated baseline.

    `by_step` takes the changes, from interval to interval, of the sums for each statistic and each actor.
    """
    p, first_actor = table.shape[1], len(information) - len(factor)
    flows = np.zeros(len(table))
    for row in range(len(cell)):
        c, i, j = cell[row], pairs[0, row], pairs[1, row]
        flow = rate[c] * factor[i] * factor[j] * share[row]
        mass = flow * (clock[high[c]] - clock[low[c]])
        flows[c] += flow
        information[first_actor + i, first_actor + j] += mass
        for actor in (i, j):
            by_step[p + actor, low[c]] += flow
            by_step[p + actor, high[c]] -= flow
            for q in range(p):
                by_actor[actor, q] += mass * table[c, q]
    for c in range(len(table)):
        mass = flows[c] * (clock[high[c]] - clock[low[c]])
        for q in range(p):
            by_step[q, low[c]] += flows[c] * table[c, q]
            by_step[q, high[c]] -= flows[c] * table[c, q]
            for r in range(q, p):
                information[q, r] += mass * table[c, q] * table[c, r]
