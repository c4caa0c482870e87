"""A checked log of events, as arrays."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.limits import ACTORS, check_limit
from ..core.notes import PERSON, Note, counted
from ..reading.columns import header_key, locate, reading_notes
from ..reading.events import event_rows
from ..reading.labels import code_labels, match_labels
from .clock import Clock

_HEADERS = ("time", "timing", "start"), ("sender", "from"), ("receiver", "to")


@dataclass(frozen=True)
class Setting:
    """Who can interact, how, and on which time scale."""

    actors: tuple[str, ...]
    directed: bool
    spells: bool
    simultaneous: bool
    clock: Clock

    def __post_init__(self) -> None:
        for name, value in (("directed", self.directed), ("simultaneous_interactions", self.simultaneous)):
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        check_limit("actors", self.n, ACTORS, "Leave out the least active, or take one group.")

    @property
    def n(self) -> int:
        return len(self.actors)

    def dyads(self, senders: Any, receivers: Any) -> Any:
        """Each pair's place in an n by n matrix. An undirected pair lies above the diagonal."""
        if not self.directed:
            senders, receivers = np.minimum(senders, receivers), np.maximum(senders, receivers)
        return senders * self.n + receivers

    def pairs(self, dyads: np.ndarray) -> dict[str, Any]:
        """The columns sender and receiver of these dyads."""
        labels = pd.array(self.actors, dtype="str")
        return {"sender": labels.take(dyads // self.n), "receiver": labels.take(dyads % self.n)}


@dataclass(frozen=True, eq=False)
class EventLog:
    """Events in time order. `where` names an event's row in the table that it came from."""

    setting: Setting
    table: pd.DataFrame
    time: np.ndarray
    dyad: np.ndarray
    is_start: np.ndarray
    where: Callable[[int], str]
    notes: tuple[Note, ...] = ()

    def head(self, count: int) -> "EventLog":
        fields = {name: getattr(self, name)[:count] for name in ("table", "time", "dyad", "is_start")}
        return replace(self, **fields)

    def followed_by(self, later: "EventLog") -> "EventLog":
        count = len(self.time)
        return EventLog(
            self.setting,
            pd.concat([self.table, later.table], ignore_index=True),
            np.concatenate([self.time, later.time]),
            np.concatenate([self.dyad, later.dyad]),
            np.concatenate([self.is_start, later.is_start]),
            lambda event: self.where(event) if event < count else later.where(event - count),
        )

    def checked(self) -> "EventLog":
        """This log, once its starts and ends are known to pair up. Only a whole history can be checked."""
        _ = self.interactions
        return self

    @cached_property
    def interactions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The dyad, start and end of each interaction. One that has not ended ends at infinity."""
        ended = np.full(len(self.time), np.inf)
        if self.setting.spells:
            order = self._alternating()
            closing = np.flatnonzero(~self.is_start[order])
            ended[order[closing - 1]] = self.time[order[closing]]
        if not self.setting.simultaneous:
            self._check_one_at_a_time(ended)
        return self.dyad[self.is_start], self.time[self.is_start], ended[self.is_start]

    def _alternating(self) -> np.ndarray:
        """The events pair by pair, as start, end, start and so on, however tied rows were ordered."""
        frame = pd.DataFrame({"dyad": self.dyad, "time": self.time, "step": np.where(self.is_start, 1, -1)})
        frame["open"] = frame.groupby("dyad")["step"].cumsum() - frame["step"]
        running = frame.groupby(["dyad", "time"])["open"].transform("first").to_numpy() > 0
        turn = 2 * frame.groupby(["dyad", "time", "step"]).cumcount().to_numpy() + (self.is_start == running)
        order = np.lexsort((turn, self.time, self.dyad))
        place = np.arange(len(order)) - np.searchsorted(self.dyad[order], self.dyad[order])
        wrong = order[self.is_start[order] != (place % 2 == 0)]
        if len(wrong):
            first_of_each = wrong[np.unique(self.dyad[wrong], return_index=True)[1]]
            event = int(first_of_each.min())
            pair = "{!r} and {!r}".format(*self.table[["sender", "receiver"]].iloc[event])
            if self.is_start[event]:
                raise InputError(
                    f"{pair} start again in {self.where(event)}, while their interaction is still running. "
                    "Add its end, or merge the overlapping spells."
                )
            turned = (
                " If direction does not matter, set directed=False (--undirected)."
                if self.setting.directed
                else ""
            )
            raise InputError(
                f"There is an end without a start in {self.where(event)}: {pair} have no interaction "
                f"running. Add its start, or remove the row.{turned}"
            )
        return order

    def _check_one_at_a_time(self, ended: np.ndarray) -> None:
        events = np.tile(np.flatnonzero(self.is_start), 2)
        actor = np.concatenate(np.divmod(self.dyad[self.is_start], self.setting.n))
        order = np.lexsort((ended[events], self.time[events], actor))
        events, actor = events[order], actor[order]
        clash = 1 + np.flatnonzero((np.diff(actor) == 0) & (self.time[events[1:]] < ended[events[:-1]]))
        if len(clash):
            first = clash[events[clash].argmin()]
            raise InputError(
                f"{self.setting.actors[actor[first]]!r} starts an interaction in "
                f"{self.where(events[first])} while in another. Correct the times, or allow this: leave out "
                "--one-at-a-time, or in Python set simultaneous_interactions=True."
            )


def actor_labels(actors: Any) -> tuple[str, ...]:
    """The labels that `actors=` lists, in its order. A number n stands for 1 to n."""
    if isinstance(actors, int | np.integer):
        check_limit("actors", int(actors), ACTORS, "Use fewer.")
        actors = range(1, actors + 1)
    if isinstance(actors, str | pd.DataFrame) or not isinstance(actors, Iterable):
        raise InputError(f"actors must be a list of labels, not a {type(actors).__name__}.")
    codes, labels, _ = code_labels(pd.Series(list(actors), dtype=object), PERSON)
    if len(labels) < 2 or (codes < 0).any():
        raise InputError("actors must list at least two labels, and no blank.")
    return tuple(labels[np.arange(len(labels)) if isinstance(actors, set | frozenset) else pd.unique(codes)])


def new_log(events: Any, directed: bool, spells: bool, simultaneous: bool, actors: Any) -> EventLog:
    """The log that a model is fitted to, which fixes its actors and its time scale."""

    def setting(found: np.ndarray, clock: Clock) -> Setting:
        labels = tuple(found) if actors is None else actor_labels(actors)
        return Setting(labels, directed, spells, simultaneous, clock)

    return _log(
        events, "events", setting, "is not among actors=. Add it there, or remove its events."
    ).checked()


def log_within(events: Any, setting: Setting, name: str) -> EventLog:
    """A log among the actors of a fit, and on its time scale."""
    advice = "is unknown to the fit. Fit the model again, with actors= listing everyone who can take part."
    return _log(events, name, lambda found, clock: setting, advice)


def _log(events: Any, name: str, settle: Callable[[np.ndarray, Clock], Setting], advice: str) -> EventLog:
    data = _as_table(events, name)
    keys = {header_key(column) for column in data.columns}
    when, sender, receiver = (next((name for name in names if name in keys), names[0]) for names in _HEADERS)
    has_ends = "end" in keys and ("type" not in keys or when == "start")
    found = event_rows(data, when, sender, receiver, end="end" if has_ends else None)
    setting = settle(found.actors, Clock.of(found.table["time"]))
    table, rows, notes = found.table, found.rows, [*reading_notes(data), *found.notes]

    def where(event: int) -> str:
        row = locate(data, int(rows[event]), "time").rpartition(", column")[0]
        return row if name == "events" else f"{row} of {name}".replace(" of the table", "")

    known = match_labels(found.actors, setting.actors)
    senders, receivers = known[found.senders], known[found.receivers]
    for event in np.flatnonzero((senders < 0) | (receivers < 0))[:1]:
        label = table["sender" if senders[event] < 0 else "receiver"].iloc[event]
        raise InputError(f"The actor {label!r} in {where(event)} {advice}")
    for event in np.flatnonzero(senders == receivers)[:1]:
        raise InputError(f"The event in {where(event)} is a self-loop. Correct or remove it.")
    if setting.spells and "type" not in table:
        if "type" in keys:
            event_rows(data, when, sender, receiver, type="type")  # names the cell that is at fault
        raise InputError(
            f"A durational model needs starts and ends, and {name} has no type or end column. "
            "Give read_events type= or end=, or use rem for events without a duration."
        )
    labels = pd.array(setting.actors, dtype="str")
    table = table.assign(sender=labels.take(senders), receiver=labels.take(receivers))
    time, dyad = setting.clock.numbers(table["time"], name), setting.dyads(senders, receivers)
    is_start = table["type"].to_numpy() == 1 if "type" in table else np.ones(len(table), bool)
    if not setting.spells and "type" in table:
        if not is_start.any():
            raise InputError(f"Every row of {name} has type 0, which marks an end. Drop the type column.")
        if not is_start.all():
            text = (
                f"This model is of starts alone, which leaves out {counted((~is_start).sum(), 'end')} (type 0). "
                "Use dem to model ends too. If type means something else, rename that column."
            )
            if has_ends:
                column = next(name for name in data.columns if header_key(name) == "end")
                text = (
                    f"This model is of starts alone, which leaves out the column {column!r}. To model ends "
                    f"too, give the command --end {shlex.quote(column)}, or in Python use dem."
                )
            notes.append(Note("ends_left_out", "warning", text))
        table = table[is_start].drop(columns="type").reset_index(drop=True)
        rows, time, dyad, is_start = rows[is_start], time[is_start], dyad[is_start], is_start[is_start]
    return EventLog(setting, table, time, dyad, is_start, where, tuple(dict.fromkeys(notes)))


def _as_table(events: Any, name: str) -> pd.DataFrame:
    if isinstance(events, list | tuple) or (isinstance(events, np.ndarray) and events.ndim <= 2):
        events = pd.DataFrame(events)
    if not isinstance(events, pd.DataFrame):
        raise InputError(
            f"{name} must be a DataFrame or a matrix, not a {type(events).__name__}. "
            "Read a file with read_events first."
        )
    if not len(events):
        raise InputError(f"{name} is empty: it has no events. Check how the table was filtered or split.")
    if isinstance(events.columns, pd.RangeIndex):
        if events.shape[1] not in (3, 4):
            raise InputError(f"As a matrix, {name} needs the columns time, sender, receiver and maybe type.")
        return events.set_axis(["time", "sender", "receiver", "type"][: events.shape[1]], axis=1)
    return events
