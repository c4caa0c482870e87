"""What each term measures, and who is at risk, in terms of the replay's channels."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..core.errors import InputError
from . import replay
from .covariates import Covariate
from .formula import Term
from .log import Setting
from .replay import DYAD, IN_COUNT, OUT_COUNT, OWN, RECEIVER, REVERSE, SENDER, Channel, Layer

# Gives a channel's values for the dyads in hand.
Reader = Callable[[Channel], np.ndarray]

RUNNING = Channel(DYAD, OWN, Layer("running"))
COMBINED: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "sum": np.add,
    "absdiff": lambda a, b: np.abs(a - b),
    "same": np.equal,
    "product": np.multiply,
}


def channels_of(
    terms: Iterable[Term], setting: Setting, covariates: dict[str, Covariate]
) -> tuple[Channel, ...]:
    """The channels that the terms and the risk set read."""
    asked: dict[Channel, np.ndarray] = {}

    def read(channel: Channel) -> np.ndarray:
        return asked.setdefault(channel, np.zeros(1, int))

    for term in terms:
        _raw(term, read, setting, covariates, 0.0)
    dyad_risk(read, setting, "starts")
    for role in (SENDER, RECEIVER):
        is_free(read, setting, role)
    return tuple(asked)


def dyad_risk(read: Reader, setting: Setting, part: str) -> Any:
    """0 where a dyad is not at risk, 1 where it is if both actors are free, and 2 where it is anyway."""
    if not setting.spells:
        return 2
    return np.where(read(RUNNING) > 0, 0 if part == "starts" else 2, 0 if part == "ends" else 1)


def is_free(read: Reader, setting: Setting, role: int) -> Any:
    """Whether the actor in this role may start an interaction."""
    if setting.simultaneous:
        return True
    kinds = (OUT_COUNT, IN_COUNT) if setting.directed else (OUT_COUNT,)
    return sum(read(Channel(role, kind, Layer("current"))) for kind in kinds) == 0


def statistics(
    terms: Sequence[Term],
    read: Reader,
    size: int,
    setting: Setting,
    covariates: dict[str, Covariate],
    age: Any = 0.0,
) -> np.ndarray:
    """A row of statistics for each of `size` dyads. `age` is how long their interactions have run."""
    table = np.empty((size, len(terms)))
    for column, term in enumerate(terms):
        raw = _raw(term, read, setting, covariates, age)
        if term.covariate and term.transformation in ("log", "recip", "sig") and np.any(raw <= -term.K):
            raise InputError(
                f"{term.label} is undefined at {np.min(raw):g}. Shift the covariate, or do not transform it."
            )
        table[:, column] = transformed(term, raw)
    return table


def transformed(term: Term, raw: Any) -> Any:
    match term.transformation:
        case "log":
            return np.log1p(raw, dtype=float)
        case "recip":
            return 1 / (1.0 + raw)
        case "bin":
            return raw > 0
        case "sig":
            return raw / (raw + term.K)
    return raw


def _raw(term: Term, read: Reader, setting: Setting, covariates: dict[str, Covariate], age: Any) -> Any:
    layer = Layer("current" if term.current else "begun", term.window)
    match term.name:
        case "intercept":
            return 1.0
        case "duration":
            return age
        case "recency":  # no formula has it: it serves the most-recent-pair ranking
            return read(Channel(DYAD, OWN, Layer("recent")))
        case "inertia" | "reciprocity":
            if setting.spells and layer == Layer("begun"):
                layer = Layer("ended")
            return read(Channel(DYAD, OWN if term.name == "inertia" else REVERSE, layer))
        case "common_partners" | "triangle":
            paths = read(Channel(DYAD, getattr(replay, term.variant or "OTP"), layer))
            return paths * (read(Channel(DYAD, OWN, layer)) > 0) if term.name == "triangle" else paths
        case "degree" | "count":
            way, _, role = term.variant.rpartition("_")
            kind = getattr(replay, f"{way or 'out'}_{term.name}".upper())
            return _of_actors(role, lambda role: read(Channel(role, kind, layer)))
        case "ps":
            return _shift(term.variant, read)
    layer, values = Layer("covariate", name=term.covariate), covariates[term.covariate].values
    if term.name == "dyadic_cov":
        return values[read(Channel(DYAD, OWN, layer))]
    return _of_actors(term.variant, lambda role: values[read(Channel(role, OUT_COUNT, layer))])


def _of_actors(how: str, value: Callable[[int], np.ndarray]) -> np.ndarray:
    if how in COMBINED:
        return COMBINED[how](value(SENDER), value(RECEIVER))
    return value(SENDER if how == "sender" else RECEIVER)


def _shift(kind: str, read: Reader) -> np.ndarray:
    """Whether the dyad would follow one of the latest events, A to B, in this way."""

    def latest(role: int, kind: int) -> np.ndarray:
        return read(Channel(role, kind, Layer("latest")))

    match kind:
        case "ABBA":
            return latest(DYAD, REVERSE) > 0
        case "ABBY":
            return latest(SENDER, IN_COUNT) > latest(DYAD, REVERSE)
        case "ABAY":
            return latest(SENDER, OUT_COUNT) > latest(DYAD, OWN)
        case "ABXA":
            return latest(RECEIVER, OUT_COUNT) > latest(DYAD, REVERSE)
        case "ABXB":
            return latest(RECEIVER, IN_COUNT) > latest(DYAD, OWN)
    involved = sum(latest(role, way) for role in (SENDER, RECEIVER) for way in (OUT_COUNT, IN_COUNT))
    return (involved == 0) & (read(Channel(SENDER, OUT_COUNT, Layer("anything"))) > 0)
