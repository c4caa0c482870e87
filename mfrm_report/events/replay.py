"""The compiled replay of a history.

A layer is a network of counts, such as the events of the last two hours. A channel is one whole number that
is read from a layer for each dyad or each actor, such as the number of two-step paths. The replay turns
changes of layers into changes of channels, so its size follows the changes and never events times dyads.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.compiled import kernel

# Whose number a channel is.
DYAD, SENDER, RECEIVER = range(3)
# What it counts. The kinds from OUT_DEGREE on depend on which ties exist.
OWN, REVERSE, OUT_COUNT, IN_COUNT, OUT_DEGREE, IN_DEGREE, OSP, ISP, OTP, ITP = range(10)


class Layer(NamedTuple):
    """Which interactions a network holds.

    `kind` is "begun" (from their start), "ended" (from their end), "current" (while they run), "latest"
    (until the next start), "running" (as "current", but holding the interaction's number), "recent" (holding
    the rank of the pair's last time), "anything" (1 for every actor after the first event) or "covariate".
    """

    kind: str
    window: float = np.inf
    name: str = ""


class Channel(NamedTuple):
    role: int
    kind: int
    layer: Layer


class Edits(NamedTuple):
    """Changes of channels: the change of a layer that caused each, and by how much it moved whose channel."""

    cause: np.ndarray
    owner: np.ndarray
    channel: np.ndarray
    step: np.ndarray


class Networks:
    """The layers that some channels need, as they stand after the changes so far."""

    def __init__(self, channels: Sequence[Channel], n: int, directed: bool) -> None:
        self.layers = list(dict.fromkeys(channel.layer for channel in channels))
        self.n, self.directed = n, directed
        self.plan = np.array([(self.layers.index(c.layer), c.kind) for c in channels], int).reshape(-1, 2)
        with_ties = np.unique(self.plan[self.plan[:, 1] >= OUT_DEGREE, 0])
        self.slot = np.full(len(self.layers), -1)
        self.slot[with_ties] = np.arange(len(with_ties))
        self.counts = np.zeros((len(with_ties), n, n), np.int32)
        self.partners = np.zeros((len(with_ties), 2, n, n), np.int16)
        self.degrees = np.zeros((len(with_ties), 2, n), np.int64)

    def apply(self, changes: np.ndarray, room: int, most: int) -> tuple[Edits, int]:
        """Apply rows of (layer, dyad, step). Keep the first `room` edits, and count them up to `most`."""
        out = np.empty((4, room), np.int32)
        state = self.slot, self.counts, self.partners, self.degrees
        total = _spread(changes, self.plan, self.n, bool(self.directed), *state, out, most)
        return Edits(*out[:, :total]), total


@kernel
def _spread(
    changes: np.ndarray,
    plan: np.ndarray,
    n: int,
    directed: bool,
    slot: np.ndarray,
    counts: np.ndarray,
    partners: np.ndarray,
    degrees: np.ndarray,
    out: np.ndarray,
    most: int,
) -> int:
    total = 0
    owners = np.empty(2 * n, np.int64)
    for cause in range(len(changes)):
        layer, dyad, step = changes[cause, 0], changes[cause, 1], changes[cause, 2]
        i, j, at = dyad // n, dyad % n, slot[layer]
        tie = 0  # 1 if the tie from i to j appears, and -1 if it goes
        if at >= 0:
            tie = int(counts[at, i, j] + step > 0) - int(counts[at, i, j] > 0)
            counts[at, i, j] += step
        for side in range(2 if tie else 0):
            # Undirected, both actors list the other as an outgoing partner.
            way, actor, other = side * directed, j if side else i, i if side else j
            last = degrees[at, way, actor] + min(tie, 0)
            degrees[at, way, actor] += tie
            if tie > 0:
                partners[at, way, actor, last] = other
            for place in range(last if tie < 0 else 0):
                if partners[at, way, actor, place] == other:
                    partners[at, way, actor, place] = partners[at, way, actor, last]
                    break
        for channel in range(len(plan)):
            kind = plan[channel, 1]
            amount = tie if kind >= OUT_DEGREE else step
            if plan[channel, 0] != layer or amount == 0:
                continue
            found = 1
            if kind >= OSP:
                found = _paths(kind, i, j, n, directed, at, partners, degrees, owners)
            elif kind <= REVERSE:
                owners[0] = dyad if kind == OWN else j * n + i
            elif directed:
                owners[0] = i if kind in (OUT_COUNT, OUT_DEGREE) else j
            else:
                owners[0], owners[1], found = i, j, 1 + (i != j)
            for k in range(min(found, out.shape[1] - total)):
                out[0, total + k], out[1, total + k] = cause, owners[k]
                out[2, total + k], out[3, total + k] = channel, amount
            total += found
        if total > most:
            break
    return total


@kernel
def _paths(
    kind: int,
    i: int,
    j: int,
    n: int,
    directed: bool,
    at: int,
    partners: np.ndarray,
    degrees: np.ndarray,
    owners: np.ndarray,
) -> int:
    """List in `owners` the dyads that have a common partner through the tie from i to j, and count them."""
    found = 0
    for side in range(2):
        # One end of the tie is the common partner, and the other pairs up with that partner's partners.
        end, middle = (j, i) if side else (i, j)
        if kind == (OSP if side else ISP):
            continue
        shared = kind in (OSP, ISP)
        way = (1 - side if shared else side) * directed
        for place in range(degrees[at, way, middle]):
            other = np.int64(partners[at, way, middle, place])
            if other == end:
                continue
            forward = (kind == OTP) != (side == 1) if directed else end < other
            owners[found] = end * n + other if forward else other * n + end
            found += 1
            if shared:
                owners[found] = other * n + end if forward else end * n + other
                found += 1
    return found


@kernel
def accumulate(
    owner: np.ndarray, time: np.ndarray, column: np.ndarray, step: np.ndarray, owners: int, columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum edits in time order into each owner's successive states.

    Owner k has the entries first[k] to first[k + 1]. Entry e holds values[e + 1] after times[e], and
    values[0] is the state before any edit.
    """
    first = np.zeros(owners + 2, np.int32)
    for edit in range(len(owner)):
        first[owner[edit] + 2] += 1
    for k in range(owners):
        first[k + 2] += first[k + 1]
    times, moves = np.empty(len(owner)), np.empty((len(owner), 2), np.int32)
    for edit in range(len(owner)):
        place = first[owner[edit] + 1]
        first[owner[edit] + 1] += 1
        times[place], moves[place, 0], moves[place, 1] = time[edit], column[edit], step[edit]
    values = np.zeros((len(owner) + 1, columns), np.int32)
    kept, low = 0, 0
    for k in range(owners):
        high = first[k + 1]
        for place in range(low, high):
            if place == low or times[place] != times[kept - 1]:
                times[kept] = times[place]
                kept += 1
                for c in range(columns if place > low else 0):
                    values[kept, c] = values[kept - 1, c]
            values[kept, moves[place, 0]] += moves[place, 1]
        first[k + 1], low = kept, high
    return first[:-1], times[:kept], values[: kept + 1]


class Track(NamedTuple):
    """Each owner's successive states, as `accumulate` lays them out, with equal states numbered alike."""

    first: np.ndarray
    time: np.ndarray
    state: np.ndarray


@kernel
def _after(times: np.ndarray, low: Any, high: Any, moment: float) -> int:
    """The first place from `low` to `high` whose time is past `moment`."""
    while low < high:
        middle = (low + high) // 2
        if times[middle] <= moment:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def count_up_to(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many of `ordered` are at most each value. A table of even bins makes it quicker than NumPy's."""
    bins, least, most = 4 * len(ordered), ordered[0], ordered[-1]
    scale = min(bins / (most - least), 1e300)
    first = np.zeros(bins + 2, np.int64)
    for value in ordered:
        first[int((value - least) * scale) + 1] += 1
    for k in range(bins + 1):
        first[k + 1] += first[k]
    counts = np.empty(len(values), np.int64)
    for k in range(len(values)):
        own = int((min(max(values[k], least), most) - least) * scale)
        counts[k] = _after(ordered, first[own], first[own + 1], values[k])
    return counts


@kernel
def states_after(track: Track, owners: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Each owner's state once every edit up to its moment is made."""
    first, time, state = track
    states = np.zeros(len(owners), np.int64)
    for k in range(len(owners)):
        low = np.int64(first[owners[k]])
        place = _after(time, low, np.int64(first[owners[k] + 1]), moments[k])
        states[k] = state[place - 1] if place > low else 0
    return states


@kernel
def walk(
    tracks: tuple[Track, Track, Track],
    risk: tuple[np.ndarray, np.ndarray, np.ndarray],
    directed: bool,
    resume: int,
    start: float,
    end: float,
    labels: np.ndarray,
    bounds: np.ndarray,
) -> tuple[int, int]:
    """List the stretches of (start, end] in which a dyad is at risk and nothing about it changes.

    Writes each one's dyad and combined state to `labels`, and its times to `bounds`. Goes on from the dyad
    `resume` until these are full, and returns how many it wrote and where to resume. A dyad is at risk if
    its own `risk` is 2, or if it is 1 and that of both actors is too.
    """
    first, time, state = tracks[DYAD]
    s_first, s_time, s_state = tracks[SENDER]
    r_first, r_time, r_state = tracks[RECEIVER]
    dyad_risk, s_free, r_free = risk
    n, count = len(s_first) - 1, 0
    for i in range(resume // n, n):
        s_low, s_high = np.int64(s_first[i]), np.int64(s_first[i + 1])
        for j in range(max(resume - i * n, 0 if directed else i), n):
            dyad = i * n + j
            place, high = first[dyad], first[dyad + 1]
            r_low, r_high = np.int64(r_first[j]), np.int64(r_first[j + 1])
            if count + high - place + s_high - s_low + r_high - r_low >= labels.shape[1]:
                return count, dyad
            now, own = start, 0
            while now < end and i != j:
                while place < high and time[place] <= now:
                    own = state[place]
                    place += 1
                stop = min(time[place], end) if place < high else end
                if dyad_risk[own]:
                    s, r = _after(s_time, s_low, s_high, now), _after(r_time, r_low, r_high, now)
                    while now < stop:
                        s_next = s_time[s] if s < s_high else np.inf
                        r_next = r_time[r] if r < r_high else np.inf
                        until = min(stop, s_next, r_next)
                        sender = s_state[s - 1] if s > s_low else 0
                        receiver = r_state[r - 1] if r > r_low else 0
                        if dyad_risk[own] + s_free[sender] * r_free[receiver] > 1:
                            labels[0, count] = dyad
                            labels[1, count] = (own * len(s_free) + sender) * len(r_free) + receiver
                            bounds[0, count], bounds[1, count] = now, until
                            count += 1
                        s, r, now = s + (s_next == until), r + (r_next == until), until
                now = stop
    return count, n * n
