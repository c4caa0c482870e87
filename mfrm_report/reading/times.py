"""Times as people write them: numbers, dates with a time of day, or clock readings."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.errors import InputError
from .columns import locate, numbers
from .labels import as_text

_BLANKS = ["", "na", "n/a", "nan", "nat", "null", "#n/a"]
_NUMBER = r"'?[-+−]?[\d\s'’.,]+(e[-+]?\d+)?"
_DAY_AND_MONTH = r"^(?:[a-z]{3,9}\.?,? )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?:[ ,t]+(.*))?$"
_CLOCK = r"\d+:\d\d(:\d\d([.,]\d+)?)?"
_ZONE = r"\d:\d\d.*(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)$"
# Tried in turn. The last reads anything, slowly.
_FORMATS = ("ISO8601", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "mixed")
# Without a day, a month and a year, the parser would make up the rest.
_WHOLE_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}t|\d(?:st|nd|rd|th)?[-. /]*[a-z]{3,9}[-., /]+\d\d+(?:$|[ ,])"
    r"|[a-z]{3,9}\.? +\d\d?(?:st|nd|rd|th)?,? .*\d{4}"
)


def read_times(data: pd.DataFrame, columns: Sequence[str], day_first: bool | None = None) -> pd.Series:
    """The cells of `columns`, one column after another, as numbers, date-times or elapsed times.

    The columns are read together, so one date such as 25/03/2024 settles the order of day and month in all.
    """

    def cell(place: int) -> str:
        row, column = place % len(data), columns[place // len(data)]
        return f"{as_text(data[column].iloc[row])[:60]!r} in {locate(data, row, column)}"

    values = pd.concat([data[column] for column in columns], ignore_index=True)
    if isinstance(values.dtype, pd.StringDtype):
        values = _cast_if_plain(values)
    if values.dtype.kind not in "iufmM":
        text = values.map(as_text).astype("str").str.normalize("NFKC").str.strip().str.lower()
        text = text.mask(text.isin(_BLANKS))
        worded = text.notna() & (~text.str.fullmatch(_NUMBER) | text.str.fullmatch(r"\d\d?\.\d\d?\.\d+"))
        if 2 * worded.sum() > text.count():
            values = _date_times(text, day_first, cell)
    if values.dtype.kind not in "mM":
        advice = "Write every time as a number, or every time as a date."
        values = pd.Series(np.concatenate([numbers(data, column, advice) for column in columns]))
    for place in np.flatnonzero(values.isna())[:1]:
        where = locate(data, place % len(data), columns[place // len(data)])
        raise InputError(f"The time is missing in {where}. Fill it in, or remove the row.")
    return values


def _cast_if_plain(text: pd.Series) -> pd.Series:
    """Most long logs hold plain numbers or ISO dates, which need none of the slower steps."""
    for kind in (pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            pa.array(text.head(100)).cast(kind)  # a cast that fails is slow
            return pa.array(text).cast(kind).to_pandas()
    return text


def _date_times(text: pd.Series, day_first: bool | None, cell: Callable[[int], str]) -> pd.Series:
    given = text.notna()
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if text[given].str.fullmatch(_CLOCK).all():
        times = pd.to_timedelta(text.mask(text.str.count(":") == 1, text + ":00"), errors="coerce")
    else:
        text = _year_first(text, day_first, cell)
        text = text.where(text.str.contains(_WHOLE_DATE))
        # The parser follows POSIX in reading GMT+2 as two hours behind, and people mean two hours ahead.
        text = text.str.replace(
            r"(?:gmt|utc) ?([+-])(\d\d?):?(\d\d)?$", lambda m: f"{m[1]}{m[2]:0>2}:{m[3] or '00'}", regex=True
        )
        zoned = text.str.contains(_ZONE)
        for place in np.flatnonzero(text.notna() & ~zoned)[:1] if zoned.any() else ():
            raise InputError(f"{cell(place)} has no time zone, but others have. Give one to all or to none.")
        text = text.str.upper()
        times = pd.Series(pd.NaT, text.index, "datetime64[us, UTC]")
        for form in _FORMATS:
            with warnings.catch_warnings(action="ignore"):
                found = pd.to_datetime(text[times.isna()], format=form, errors="coerce", utc=True)
            times = times.fillna(found.dt.as_unit("us"))
        times = times if zoned.any() else times.dt.tz_localize(None)
    for place in np.flatnonzero(given & times.isna())[:1]:
        raise InputError(f"{cell(place)} is not a date and time. Write it like 2024-03-25 14:30:00.")
    return times


def _year_first(text: pd.Series, day_first: bool | None, cell: Callable[[int], str]) -> pd.Series:
    """`text` with dates such as 25/03/2024 rewritten as 2024-03-25."""
    parts = text[text.str.match(_DAY_AND_MONTH)].str.extract(_DAY_AND_MONTH)
    if parts.empty:
        return text
    first, second = parts[0].astype(int), parts[1].astype(int)
    if day_first is None:
        day_first, month_first = bool((first > 12).any()), bool((second > 12).any())
        if day_first and month_first:
            raise InputError(
                f"{cell((first > 12).idxmax())} has the day first, but {cell((second > 12).idxmax())} has "
                "the month first. Write all dates in one way."
            )
        if not day_first and not month_first and (first != second).any():
            raise InputError(
                f"The day and month of {cell((first != second).idxmax())} could be either way round, and no "
                "other date settles it. Give read_events day_first=True (--day-first) or day_first=False "
                "(--month-first)."
            )
    day, month = (parts[0], parts[1]) if day_first else (parts[1], parts[0])
    # Two digits stand for 1969 to 2068, as in strptime.
    century = pd.Series(np.where(parts[2] < "69", "20", "19"), parts.index).where(parts[2].str.len() == 2, "")
    date = century + parts[2] + "-" + month.str.zfill(2) + "-" + day.str.zfill(2)
    # Left as it is, a month past 12 would be taken for the day.
    rewritten = (date + (" " + parts[3]).fillna("")).where(month.astype(int) <= 12, "")
    return rewritten.reindex(text.index).fillna(text)
