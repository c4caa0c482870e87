"""Plain words for the terms of an event model."""

import math

import pandas as pd

from ....events.formula import Term
from ....events.log import Setting

_PATHS = {
    "OSP": "partners that both sent to",
    "ISP": "partners that sent to both",
    "OTP": "two-step paths from sender to receiver",
    "ITP": "two-step paths from receiver to sender",
    "": "common partners",
}
_SHIFTS = {
    "ABBA": "answering the last event",
    "ABBY": "the last receiver turning to someone else",
    "ABAY": "the last sender turning to someone else",
    "ABXA": "someone else turning to the last sender",
    "ABXB": "someone else turning to the last receiver",
    "ABXY": "two others taking over",
}
_OF_ACTORS = {
    "sender": "the sender's {}",
    "receiver": "the receiver's {}",
    "sum": "the two actors' total {}",
    "absdiff": "the actors' difference in {}",
    "same": "having the same {}",
    "product": "the product of the actors' {}",
}


def meaning(term: Term, setting: Setting) -> str:
    """What a term measures, as a noun phrase."""
    events = "interactions" if setting.spells else "events"
    match term.name:
        case "intercept":
            return "base rate"
        case "inertia" | "reciprocity":
            words = f"the pair's earlier {events}" + " the other way" * (term.name == "reciprocity")
        case "common_partners" | "triangle":
            words = _PATHS[term.variant] + ", for a pair with a tie" * (term.name == "triangle")
        case "degree" | "count":
            way, _, role = term.variant.rpartition("_")
            noun = {"out": "outgoing ", "in": "incoming ", "": ""}[way]
            words = _OF_ACTORS[role].format(noun + ("partners" if term.name == "degree" else events))
        case "ps":
            words = _SHIFTS[term.variant]
        case "duration":
            words = "the time since the start" + " in seconds" * (setting.clock.kind != "f")
        case _:
            words = _OF_ACTORS.get(term.variant, "the pair's {}").format(term.covariate)
    scope = ["running now"] * term.current
    scope += [f"last {length(term.window, setting)}"] if term.window < math.inf else []
    return words + (f" ({', '.join(scope)})" if scope else "")


def length(span: float, setting: Setting) -> str:
    if setting.clock.kind == "f":
        return f"{span:g} time units"
    for unit in ("days", "hours", "minutes", "seconds"):
        amount = span / pd.Timedelta(1, unit).total_seconds()
        if amount.is_integer():
            break
    return unit[:-1] if amount == 1 else f"{amount:g} {unit}"


def about(span: float, setting: Setting) -> str:
    """A length of time to two digits, in a unit that suits it."""
    units = {"years": 31_557_600, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
    units = {"time units": 1} if setting.clock.kind == "f" else units
    unit = next((name for name, size in units.items() if span >= 2 * size), list(units)[-1])
    return f"about {float(f'{span / units[unit]:.2g}'):,.10g} {unit}"


def has_units(term: Term) -> bool:
    """Whether a statistic is in the user's own units, which can be of any size."""
    measured = term.name == "duration" or (bool(term.covariate) and term.variant != "same")
    return measured and term.transformation == "identity"


def step_for(values: pd.Series) -> float:
    """The rise to state a rate ratio for: one, or a power of ten if one is far from the values' spread."""
    spread = values.std()
    varies = values.nunique() > 1
    return 10.0 ** math.floor(math.log10(spread)) if varies and not 0.02 <= spread < 100 else 1.0


def contrast(term: Term, step: float = 1.0) -> str:
    """What a term's rate ratio compares, to follow "twice as high"."""
    if (term.name == "ps" or term.variant == "same") and term.transformation == "identity":
        return "where this holds"
    return {
        "identity": "for each one more" if step == 1 else f"for each {step:,.12g} more",
        "log": "for each 2.7-fold rise",
        "recip": "with none as with very many",
        "bin": "with any as with none",
        "sig": "with very many as with none",
    }[term.transformation]


def ratio(value: float) -> str:
    """A rate ratio, with enough digits to tell it from 1."""
    if not 0.01 <= value < 100:
        return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.2g}"
    return f"{value:.{2 if abs(value - 1) >= 0.02 else 4}f}"
