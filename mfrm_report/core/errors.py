"""The errors that users' input can cause, and the checks that most arguments need."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral


class MfrmReportError(ValueError):
    """A problem with what the user gave. The message names the cause and the next step."""


class InputError(MfrmReportError):
    """A file, table or argument that cannot be used as it is."""


class DesignError(MfrmReportError):
    """Valid data from which the model cannot be estimated."""


class LimitError(MfrmReportError):
    """A job past one of the stated limits."""


class OutputError(MfrmReportError):
    """A file that cannot be written safely."""


class MfrmReportWarning(UserWarning):
    """A note that limits how far a result can be trusted."""


def listing(items: Iterable[object], most: int = 6) -> str:
    """Join items as prose: "a, b and c", or "a, b and 7 more" past `most`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def nearest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known names closest to a wrong one."""
    by_folded = {str(item).casefold(): repr(str(item)) for item in known}
    close = get_close_matches(str(name).casefold(), by_folded, n=3)
    if close:
        return f"Did you mean {' or '.join(by_folded[key] for key in close)}?"
    return f"The choices are {listing(by_folded.values(), 12)}." if by_folded else "There are none."


def choose(argument: str, value: object, choices: Sequence[str]) -> str:
    """The choice that `value` names, in any letter case."""
    if isinstance(value, str) and value in choices:
        return value
    for choice in choices:
        if str(value).casefold() == choice.casefold():
            return choice
    raise InputError(f"{argument} cannot be {value!r}. {nearest(value, choices)}")


def whole_number(argument: str, value: object, least: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{argument} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
