"""How values and marked labels become the text of a cell."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ..core.notes import plain

UNAVAILABLE = "–"


def is_text(column: pd.Series) -> bool:
    """Whether a column's type allows it to hold text."""
    return column.dtype.kind in "OUS"


def with_text(value: Any, change: Callable[[str], str]) -> Any:
    """`value` with `change` applied to each marked text in it, at any depth."""
    if isinstance(value, str):
        return change(value) if "\x02" in value else value
    if isinstance(value, pd.DataFrame):
        value = value.copy(deep=False)
        for position, (_, column) in enumerate(value.items()):
            if is_text(column) and column.astype("str").str.contains("\x02", regex=False).any():
                value.isetitem(position, column.map(lambda cell: with_text(cell, change)))
        return value
    if isinstance(value, dict):
        return {with_text(key, change): with_text(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(with_text(item, change) for item in value)
    return value


def unmarked(value: Any) -> Any:
    """`value` with its marked labels as plain text."""
    return with_text(value, plain)


def is_number(column: pd.Series) -> bool:
    """Whether a column is one of numbers, which line up on the right."""
    return pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float")


def format_column(column: pd.Series, spec: str | None = None) -> list[str]:
    """A column as a reader sees it. `spec` is a format specification, or "p" for a p value."""
    numeric = is_number(column)
    if spec is None and numeric and (column.dropna() % 1 == 0).all():
        spec = ",.0f"
    blank = "" if is_text(column) and not numeric else UNAVAILABLE
    return [blank if pd.isna(value) is True else _format(value, spec) for value in column]


def _format(value: object, spec: str | None) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return plain(str(value))
    if math.isinf(value):
        return "−∞" if value < 0 else "∞"
    if spec == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    text = format(value, spec or (",d" if isinstance(value, Integral) else ",.2f"))
    rounds_to_zero = not text.strip("+-0.%")
    return text.lstrip("+-") if rounds_to_zero else text.replace("-", "−")
