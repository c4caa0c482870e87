"""An event model run forwards, one event at a time, on the same replay as a fit."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from ..core.errors import DesignError
from . import terms as definitions
from .covariates import Covariate
from .formula import Formula
from .log import Setting
from .replay import DYAD, RECEIVER, SENDER, Channel, Networks
from .results import Weights


@dataclass(frozen=True)
class Model:
    """One intensity. `levels[k]` is the baseline up to `changepoints[k]`, and the last holds for ever."""

    formula: Formula
    weights: Weights
    changepoints: np.ndarray
    levels: np.ndarray


class Process:
    """The state of a simulation, with the rate of every dyad's next event, but for baseline and duration."""

    def __init__(
        self, models: dict[str, Model], setting: Setting, covariates: dict[str, Covariate], start: float
    ) -> None:
        self.models, self.setting, self.covariates, self.now = models, setting, covariates, start
        n, terms = setting.n, [term for model in models.values() for term in model.formula.terms]
        self.channels = definitions.channels_of(terms, setting, covariates)
        self.networks = Networks(self.channels, n, setting.directed)
        self.values = {c: np.zeros(n * n if c.role == DYAD else n, np.int32) for c in self.channels}
        self.rates = {part: np.zeros((n, n)) for part in models}
        self.row_totals = {part: np.zeros(n) for part in models}
        self.began: dict[int, float] = {}  # of the interactions that are running
        self.held: dict[tuple[int, int], list[tuple[int, int, int]]] = {}
        self.due: list[tuple[float, int, Any]] = []
        self.tickets, self.started = count(), False
        for model in models.values():
            for changepoint in model.changepoints:
                self._schedule(changepoint, [])
        for number, layer in enumerate(self.networks.layers):
            if layer.kind == "covariate":
                one = covariates[layer.name]
                changes = np.column_stack([np.full(len(one.time), number), one.dyad, one.step])
                times, first = np.unique(one.time, return_index=True)
                for time, batch in zip(times, np.split(changes, first)[1:], strict=True):
                    self._schedule(time, batch)
        self._rescore(np.arange(n * n))

    def events(self, end: float, rng: np.random.Generator) -> Iterator[tuple[float, int, bool]]:
        """The time and dyad of each event, and whether it is a start, until `end` or none can happen."""
        stalls = 0
        while self.now < end:
            while self.due and self.due[0][0] <= self.now:
                self._apply(heapq.heappop(self.due)[2])
            horizon = min(self.due[0][0], end) if self.due else end
            level = {
                part: np.exp(model.levels[np.searchsorted(model.changepoints, self.now, "right")])
                for part, model in self.models.items()
            }
            part = next(iter(self.models))
            starting = level[part] * self.row_totals[part].sum()
            running, began = np.array(list(self.began), int), np.array(list(self.began.values()))
            rates = level["ends"] * self.rates["ends"].flat[running] if self.began else np.zeros(0)
            horizon, ceilings = self._ceilings(rates, began, starting, horizon)
            total = starting + (rates * ceilings).sum()
            time = self.now + rng.exponential() / total if total > 0 else np.inf
            stalls = stalls + 1 if time <= self.now else 0
            if stalls > 10 or not np.isfinite(total):
                raise DesignError(
                    f"The simulated rates explode at time {self.setting.clock.text(self.now)}: events feed "
                    "on themselves. Use smaller coefficients, a window, or transformation='sig'."
                )
            if time >= horizon:
                self.now = horizon
                continue
            self.now = max(time, np.nextafter(self.now, np.inf))
            if rng.random() * total < starting:
                sender = _draw(self.row_totals[part], rng)
                dyad = sender * self.setting.n + _draw(self.rates[part][sender], rng)
                self._start(dyad)
                yield self.now, dyad, True
                continue
            # Ends are proposed at their ceilings, and thinned to the rate that their age gives.
            k = _draw(rates * ceilings, rng)
            if rng.random() * ceilings[k] < np.exp(sum(self._aging(self.now - began[k]))):
                self._end(int(running[k]))
                yield self.now, int(running[k]), False

    def _aging(self, age: Any) -> list[Any]:
        """What each duration term adds to the log rate of an end."""
        model = self.models["ends"]
        pairs = zip(model.formula.terms, model.weights.coefficients, strict=True)
        return [beta * definitions.transformed(term, age) for term, beta in pairs if term.name == "duration"]

    def _ceilings(
        self, rates: np.ndarray, began: np.ndarray, starting: float, horizon: float
    ) -> tuple[float, np.ndarray]:
        """A horizon, and the most that age multiplies each end's rate by until then."""
        present = self._aging(self.now - began) if self.began else []
        if not present:
            return horizon, np.ones(len(rates))
        ahead = min(horizon - self.now, 2 / (starting + rates @ np.exp(sum(present)) + 1e-300))
        while True:
            # Every transformation is monotone, so its extremes lie at the two ends.
            ceilings = np.exp(np.maximum(present, self._aging(self.now + ahead - began)).sum(axis=0))
            if rates @ ceilings * ahead <= 8 or self.now + ahead / 2 == self.now:
                return min(horizon, max(self.now + ahead, np.nextafter(self.now, np.inf))), ceilings
            ahead /= 2

    def _start(self, dyad: int) -> None:
        changes = []
        for number, layer in enumerate(self.networks.layers):
            if layer.kind == "anything" and not self.started:
                changes += [(number, actor * (self.setting.n + 1), 1) for actor in range(self.setting.n)]
            elif layer.kind in ("begun", "current", "running", "latest"):
                # What takes the interaction out again. It is emptied by whichever cause comes first.
                leaving = [(number, dyad, -1)]
                changes.append((number, dyad, 1))
                if layer.window < np.inf:
                    self._schedule(self.now + layer.window, leaving)
                if layer.kind != "begun":
                    key = number, -1 if layer.kind == "latest" else dyad
                    changes += self.held.get(key, [])
                    self.held[key] = leaving
        self.started = True
        if self.setting.spells:
            self.began[dyad] = self.now
        self._apply(changes)

    def _end(self, dyad: int) -> None:
        del self.began[dyad]
        changes = []
        for number, layer in enumerate(self.networks.layers):
            leaving = self.held.pop((number, dyad), [])
            changes += [(number, dyad, 1)] if layer.kind == "ended" else leaving
            leaving.clear()
        self._apply(changes)

    def _schedule(self, time: float, changes: Any) -> None:
        heapq.heappush(self.due, (time, next(self.tickets), changes))

    def _apply(self, changes: Any) -> None:
        n, rows = self.setting.n, np.array(changes, np.int64).reshape(-1, 3)
        if isinstance(changes, list):
            changes.clear()
        # Only a tie has many edits, and the long batches are of covariates.
        room = len(self.channels) * 2 * (len(rows) + n * min(len(rows), len(self.networks.layers) + 1))
        edits, everyone = self.networks.apply(rows, room, room)[0], np.arange(n)
        touched = [np.zeros(0, int)]
        for number, channel in enumerate(self.channels):
            chosen = edits.channel == number
            if len(owners := edits.owner[chosen]):
                np.add.at(self.values[channel], owners, edits.step[chosen])
                if channel.role == SENDER:
                    owners = np.add.outer(owners * n, everyone).ravel()
                elif channel.role == RECEIVER:
                    owners = np.add.outer(owners, everyone * n).ravel()
                touched.append(owners)
        self._rescore(np.concatenate(touched))

    def _rescore(self, dyads: np.ndarray) -> None:
        setting = self.setting
        owners = dyads, *np.divmod(dyads, setting.n)
        is_pair = (
            owners[SENDER] != owners[RECEIVER] if setting.directed else owners[SENDER] < owners[RECEIVER]
        )
        rows = np.flatnonzero(np.bincount(owners[SENDER]))

        def read(channel: Channel) -> np.ndarray:
            return self.values[channel][owners[channel.role]]

        free = definitions.is_free(read, setting, SENDER) & definitions.is_free(read, setting, RECEIVER)
        for part, model in self.models.items():
            terms = model.formula.terms
            table = definitions.statistics(terms, read, len(dyads), setting, self.covariates)
            fixed = model.weights.coefficients * [term.name != "duration" for term in terms]
            at_risk = is_pair & (definitions.dyad_risk(read, setting, part) + free > 1)
            self.rates[part].flat[dyads] = np.where(
                at_risk, np.exp(table @ fixed + model.weights.of_actors(dyads)), 0
            )
            self.row_totals[part][rows] = self.rates[part][rows].sum(axis=1)


def _draw(weights: np.ndarray, rng: np.random.Generator) -> int:
    reach = weights.cumsum()
    return int(reach.searchsorted(rng.random() * reach[-1], "right"))
