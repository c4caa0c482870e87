"""A replayed log, which gives any dyad's statistics at any time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.errors import LimitError
from ..core.limits import check_limit
from . import limits
from . import terms as definitions
from .covariates import Covariate
from .formula import Term
from .log import EventLog
from .replay import (
    DYAD,
    RECEIVER,
    SENDER,
    Channel,
    Edits,
    Layer,
    Networks,
    Track,
    accumulate,
    states_after,
    walk,
)

_BATCH = 1 << 18


class Stretches(NamedTuple):
    """Times (since, until] in which a dyad is at risk in one state."""

    dyad: np.ndarray
    state: np.ndarray
    since: np.ndarray
    until: np.ndarray


class History:
    """The states of every dyad and actor through a log, as far as some terms and the risk set need them.

    `part` says what dyads are at risk of: "events", "starts", "ends", or "any" for a start or an end.
    Earlier times than `since` cannot be asked about.
    """

    def __init__(
        self,
        log: EventLog,
        terms: Sequence[Term],
        part: str,
        covariates: dict[str, Covariate],
        since: float = -np.inf,
    ) -> None:
        self.log, self.setting, self.terms, self.covariates = log, log.setting, terms, covariates
        self.moves = any(term.name == "duration" for term in terms)
        channels = definitions.channels_of(terms, self.setting, covariates)
        times, edits = self._replay(channels)
        times[times < since] = -np.inf  # so that they merge
        self.tracks: list[Track] = []
        self._values: dict[Channel, np.ndarray] = {}
        self._sizes: list[int] = []
        for role, owners in enumerate((self.setting.n**2, self.setting.n, self.setting.n)):
            own = np.array([channel.role == role for channel in channels], bool)
            chosen = slice(None) if own.all() else own[edits.channel] if own.any() else slice(0)
            column = (np.cumsum(own, dtype=np.int32) - 1)[edits.channel[chosen]]
            first, time, values = accumulate(
                edits.owner[chosen], times[edits.cause[chosen]], column, edits.step[chosen], owners, own.sum()
            )
            state, distinct = _number_rows(values)
            self.tracks.append(Track(first, time, state[1:]))
            self._values |= zip((c for c in channels if c.role == role), distinct.T, strict=True)
            self._sizes.append(len(distinct))
        read = self._values.__getitem__
        risk = [definitions.dyad_risk(read, self.setting, part)]
        risk += [definitions.is_free(read, self.setting, role) for role in (SENDER, RECEIVER)]
        self._risk = tuple(np.full(size, one, np.int8) for one, size in zip(risk, self._sizes, strict=True))
        # A change to an actor cuts the time of each of its dyads.
        cuts = (len(self.tracks[SENDER].time) + len(self.tracks[RECEIVER].time)) * self.setting.n
        advice = "Use fewer ps, degree and count terms, fewer actors or a shorter period."
        if part != "ends":
            check_limit("changes of a dyad through its actors", cuts, limits.STRETCHES, advice)
        if np.prod(self._sizes, dtype=float) >= 2**63:
            raise LimitError(f"The statistics take too many different values. {advice}")

    def _replay(self, channels: Sequence[Channel]) -> tuple[np.ndarray, Edits]:
        """The time of each change of a layer, and the edits of channels that those changes cause."""
        trial, networks = (Networks(channels, self.setting.n, self.setting.directed) for _ in range(2))
        parts = [(np.zeros(0), np.zeros((0, 3), np.int64))]
        for number, layer in enumerate(trial.layers):
            time, dyad, step = layer_changes(layer, self.log, self.covariates)
            parts.append((time, np.column_stack([np.full(len(time), number), dyad, step])))
        times, changes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        order = np.argsort(times, kind="stable")
        times, changes = times[order], changes[order]
        # A dry run counts the edits, so that too many are refused before they take memory.
        total = trial.apply(changes, 0, limits.CHANGES)[1]
        if total > limits.CHANGES:
            raise LimitError(
                f"The statistics change more than {limits.CHANGES:,} times, which is the limit. Use fewer "
                "common_partners and triangle terms, fewer actors or a shorter period."
            )
        return times, networks.apply(changes, total, total)[0]

    def states(self, dyads: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The state of each dyad at its time, which reflects only what happened strictly before."""
        owners, before = (dyads, *np.divmod(dyads, self.setting.n)), np.nextafter(times, -np.inf)
        parts = [states_after(track, owner, before) for track, owner in zip(self.tracks, owners, strict=True)]
        return np.ravel_multi_index(parts, self._sizes)

    def at_risk(self, states: np.ndarray) -> np.ndarray:
        parts = np.unravel_index(states, self._sizes)
        own, sender, receiver = (risk[part] for risk, part in zip(self._risk, parts, strict=True))
        return own + sender * receiver > 1

    def age(self, states: np.ndarray, times: np.ndarray) -> np.ndarray:
        """How long the interaction in each state has run at its time, or 0 if none is running."""
        number = self._values[definitions.RUNNING][np.unravel_index(states, self._sizes)[DYAD]]
        return np.where(number > 0, times - self.log.interactions[1][number - 1], 0.0)

    def statistics(self, states: np.ndarray, age: Any = 0.0, terms: Sequence[Term] = ()) -> np.ndarray:
        """A row of statistics for each state. Other `terms` must read the same channels."""
        parts = np.unravel_index(states, self._sizes)

        def read(channel: Channel) -> np.ndarray:
            return self._values[channel][parts[channel.role]]

        return definitions.statistics(
            terms or self.terms, read, len(states), self.setting, self.covariates, age
        )

    def statistics_at(self, states: np.ndarray, times: np.ndarray) -> np.ndarray:
        return self.statistics(states, self.age(states, times) if self.moves else 0.0)

    def stretches(self, start: float, end: float, bar: Any = None) -> Iterator[Stretches]:
        """Every stretch at risk within (start, end], dyad by dyad, in batches. `bar` counts the dyads."""
        room = _BATCH + sum(int(np.diff(track.first).max()) for track in self.tracks)
        resume, directed = 0, bool(self.setting.directed)
        while resume < self.setting.n**2:
            labels, bounds = np.empty((2, room), np.int64), np.empty((2, room))
            tracks: Any = tuple(self.tracks)
            risk: Any = self._risk
            count, reached = walk(tracks, risk, directed, resume, float(start), float(end), labels, bounds)
            if count:
                yield Stretches(*labels[:, :count], *bounds[:, :count])
            if bar is not None:
                bar.update(reached - resume)
            resume = reached


def layer_changes(
    layer: Layer, log: EventLog, covariates: dict[str, Covariate]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """When a layer changes, at which dyad and by how much. A change holds from just after its time."""
    dyad, began, ended = log.interactions
    n = log.setting.n
    match layer.kind:
        case "covariate":
            covariate = covariates[layer.name]
            return covariate.time, covariate.dyad, covariate.step
        case "anything":
            return np.full(n, log.time[0]), np.arange(n) * (n + 1), np.ones(n, int)
        case "recent":
            rank = pd.Series(1 + np.searchsorted(log.time, log.time))
            return log.time, log.dyad, (rank - rank.groupby(log.dyad).shift(fill_value=0)).to_numpy()
    enters, leaves = ended if layer.kind == "ended" else began, _closing(began, layer.window, log.time)
    if layer.kind in ("current", "running"):
        leaves = np.minimum(leaves, ended)
    elif layer.kind == "latest":
        leaves = np.append(began, np.inf)[np.searchsorted(began, began, "right")]
    step = np.arange(len(dyad)) + 1 if layer.kind == "running" else np.ones(len(dyad), int)
    time = np.concatenate([enters, leaves])
    kept = np.tile(enters < leaves, 2) & (time < np.inf)
    return time[kept], np.tile(dyad, 2)[kept], np.concatenate([step, -step])[kept]


def _closing(began: np.ndarray, window: float, times: np.ndarray) -> np.ndarray:
    """When each window closes. In floating point 0.7 + 0.1 falls short of 0.8, and here it must not."""
    if window == np.inf:
        return np.full(len(began), np.inf)
    closing = began + window
    slack = 2 * np.spacing(np.maximum(np.abs(began), np.abs(closing)))
    near = times[np.searchsorted(times, closing + slack, "right") - 1]
    return np.where(near >= closing - slack, near, closing)


def _number_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row, from 0 for the first and alike for equal rows, and the distinct rows."""
    key, size = np.zeros(len(values), np.int64), 1
    for column in values.T:
        base = int(column.max()) + 1
        if size * base >= 2**63:
            key, size = pd.factorize(key)[0], len(values)
        key *= base
        key += column
        size *= base
    codes, distinct = pd.factorize(key, size_hint=1024)
    example = np.empty(len(distinct), np.int64)
    example[codes] = np.arange(len(codes))
    return codes.astype(np.int32), values[example]
