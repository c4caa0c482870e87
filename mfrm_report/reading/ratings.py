"""A file of ratings as a table with one row for each rating."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ..core import limits
from ..core.errors import InputError, listing
from ..core.notes import PERSON, Note, counted, named
from .columns import (
    BLANK_WORDS,
    DATE,
    find_column,
    header_key,
    locate,
    numbers,
    reading_notes,
    record_notes,
    record_origin,
)
from .labels import as_text, code_labels, match_labels
from .tables import read_table

_NOT_A_SCORE = (
    "If it means that there is no rating, add it to missing_codes. If the scores are words or letters, "
    "give them from lowest to highest in score_order."
)
_SUMMARY = r"(grand |column )?(totals?|sum|means?|averages?|avg|median|count):?"


def read_ratings(
    path: str | os.PathLike[str],
    person: str = "Person",
    facets: str | Sequence[str] = (),
    score: str | Sequence[str] = "Score",
    scores_are: str | None = None,
    *,
    missing_codes: Iterable[object] | str | float | None = None,
    score_order: Sequence[str] | str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read ratings from CSV or other delimited text, xlsx, xls, ods, SPSS or Parquet.

    Parameters
    ----------
    path : str or path
    person : str
        The column that says who or what was rated. Names match in any case or spacing.
    facets : str or list of str
        The columns of raters, tasks and the like. There may be none if raters are columns.
    score : str or list of str
        The column of scores, or one column for each criterion or rater.
    scores_are : str, optional
        The facet whose levels are the score columns. With several, the default is "Criterion".
    missing_codes : list, optional
        Scores that mean "no rating", such as 99 or "absent". Blanks and NA always do.
    score_order : list of str, optional
        Words or letters from lowest to highest. They are scored 1, 2, 3 and so on.
    sheet : str or int, optional
        A sheet's name, or its number from 1. The default is the one sheet that has the columns.
    encoding : str, optional
        Of a text file. It is detected by default.

    Returns
    -------
    pandas.DataFrame
        One row for each rating, with the file's other columns. Columns have the names given here, and
        score columns become `scores_are` and "Score". A fit reports whatever was left out or merged.

    Examples
    --------
    >>> read_ratings("essays.xlsx", "Person", ["Rater"], ["Content", "Style"])  # doctest: +SKIP
    """
    ids, scores = _texts([person]) + _texts(facets), _texts(score)
    if not scores:
        raise InputError("Name at least one score column.")
    if scores_are is None and len(scores) > 1:
        scores_are = "Criterion"
    keys = [header_key(name) for name in (*ids, scores_are, "Score")]
    if scores_are is not None and any(keys.count(key) > 1 for key in keys[-2:]):
        raise InputError(
            f"The score columns become {scores_are!r} and 'Score', and one of those names is taken. "
            "Give another name in scores_are, and do not list it among the facets."
        )
    table = read_table(path, ids + scores, sheet, encoding)
    notes = list(reading_notes(table))
    table.attrs = {}
    table = _with_names(table, ids, scores)
    table = _identified_rows(table, ids, scores, notes)

    values = _scores(table, scores, _texts(missing_codes), _words(score_order), notes)
    rows, places = np.nonzero(~np.isnan(values))
    if not len(rows):
        raise InputError(
            f"There is no rating in {listing(map(repr, scores))}: every score is blank or missing."
        )
    limits.check_limit("ratings", len(rows), limits.RATINGS, "Split the file.")
    cells = table.index.to_numpy()[rows] * len(scores) + places
    scored, repeats = np.unique(rows, return_inverse=True)
    table = table.iloc[scored]

    columns = {}
    for name in ids:
        facet = PERSON if name == ids[0] else name
        codes, labels, merged = code_labels(table[name], facet)
        notes += merged + _date_labels(labels, codes, table, name, facet)
        columns[name] = pd.array(labels, dtype="str").take(codes[repeats])
    if scores_are is not None:
        columns[scores_are] = pd.array(scores, dtype="str").take(places)
    score_name = scores[0] if scores_are is None else "Score"
    columns[score_name] = _whole_if_possible(values[rows, places])
    taken = {header_key(name) for name in columns}
    for name in table.columns.difference(ids + scores, sort=False):
        header = f"{name} (in file)" if header_key(name) in taken else name
        columns[header] = _other(table, name).take(repeats)

    data = pd.DataFrame(columns)
    record_notes(data, notes)
    record_origin(data, score_name, scores, cells)
    return data


def _texts(given: object) -> list[str]:
    """One value, several or none, as a list of text."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [as_text(value).strip() for value in (given if several else [given])]  # type: ignore[attr-defined]


def _words(score_order: Sequence[str] | str | None) -> list[str]:
    words = _texts(score_order)
    words = _texts(words[0].split(",")) if len(words) == 1 else words
    if words and (len(words) < 2 or len(code_labels(pd.Series(words), "score")[1]) < len(words)):
        raise InputError(f"score_order must list two or more different words, lowest first, not {words}.")
    return words


def _with_names(table: pd.DataFrame, ids: list[str], scores: list[str]) -> pd.DataFrame:
    """`table` with its headers spelt as the user spelt them."""
    roles = ["person"] + ["facet"] * (len(ids) - 1) + ["score"] * len(scores)
    names: dict[str, str] = {}
    for name, role in zip(ids + scores, roles, strict=True):
        header = find_column(table, name, role)
        if header in names:
            raise InputError(f"The column {header!r} is named twice. Give each column one role.")
        names[header] = name
    return table.rename(columns=names)


def _identified_rows(
    table: pd.DataFrame, ids: list[str], scores: list[str], notes: list[Note]
) -> pd.DataFrame:
    """The rows that say who was rated and by whom."""
    last = table[ids[0]].tail(5).str.lower()
    summary = last.index[last.str.fullmatch(_SUMMARY)]
    if len(summary):  # alone, SD may be a person's initials
        summary = last.index[last.str.fullmatch(f"{_SUMMARY}|sd|stdev")]
    # With raters as columns, nothing else tells a row of averages from a person.
    if len(summary) and (table.loc[summary, ids[1:]] == "").all(axis=None):
        table = table.drop(summary)
        text = f"Left out as totals or averages: {_rows(summary)}."
        notes.append(Note("summary_rows", "info", text))

    blank = table[ids] == ""
    unknown = blank.any(axis=1)
    if not unknown.any():
        return table
    no_score = table.loc[unknown, scores].apply(lambda cells: cells.str.lower().isin(BLANK_WORDS))
    has_score = ~no_score.all(axis=1)
    lost, empty = has_score.index[has_score], has_score.index[~has_score]
    lacking = listing(repr(name) for name in ids if blank.loc[lost, name].any())
    if len(lost) > max(len(table) / 5, 5) or len(lost) == len(table):
        raise InputError(
            f"{counted(len(lost), 'row')} with scores have a blank in {lacking}: {_rows(lost)}. "
            "If a name is typed only where it changes, fill it down. Otherwise delete those rows."
        )
    if len(lost):
        text = (
            f"Left out for a blank in {lacking}: {counted(len(lost), 'row')} with scores ({_rows(lost)}). "
            "Fill in the blanks to have them count."
        )
        notes.append(Note("rows_without_labels", "warning", text))
    if len(empty):
        text = f"Left out as holding no rating: {counted(len(empty), 'row')} ({_rows(empty)})."
        notes.append(Note("rows_without_ratings", "info", text))
    return table[~unknown]


def _rows(index: pd.Index) -> str:
    return f"{'row' if len(index) == 1 else 'rows'} {listing(index, 4)}"


def _scores(
    table: pd.DataFrame, scores: list[str], missing_codes: list[str], words: list[str], notes: list[Note]
) -> np.ndarray:
    """A number for each cell of the score columns, and NaN where there is no rating."""
    numeric_codes = pd.to_numeric(pd.Series(missing_codes, dtype="str"), errors="coerce").dropna()
    values, coded = np.empty((len(table), len(scores))), 0
    for place, name in enumerate(scores):
        missing = table[name].str.lower().isin([code.lower() for code in missing_codes if code]).to_numpy()
        cells = table[[name]].mask(missing[:, None], "")
        column = _ranks(cells, name, words) if words else numbers(cells, name, _NOT_A_SCORE)
        missing = missing | np.isin(column, [] if words else numeric_codes)
        values[:, place] = np.where(missing, np.nan, column)
        coded += int(missing.sum())
    if blanks := int(np.isnan(values).sum()) - coded:
        notes.append(Note("blank_scores", "info", f"Left out as blank: {counted(blanks, 'score')}."))
    if coded:
        text = f"Left out as missing codes ({listing(missing_codes)}): {counted(coded, 'score')}."
        notes.append(Note("missing_codes", "info", text))
    if words:
        key = ", ".join(f"{word} = {rank}" for rank, word in enumerate(words, 1))
        notes.append(Note("score_order", "info", f"Scores are numbered from the lowest: {key}."))
    return values


def _ranks(table: pd.DataFrame, name: str, words: list[str]) -> np.ndarray:
    found = match_labels(table[name], words)
    unknown = np.flatnonzero((found < 0) & ~table[name].str.lower().isin(BLANK_WORDS))
    if len(unknown):
        raise InputError(
            f"{table[name].iloc[unknown[0]]!r} in {locate(table, unknown[0], name)} is not in score_order "
            f"({', '.join(words)}). Add it there or to missing_codes, or correct the cell."
        )
    return np.where(found < 0, np.nan, found + 1)


def _date_labels(
    labels: np.ndarray, codes: np.ndarray, table: pd.DataFrame, name: str, facet: str
) -> list[Note]:
    """A note on dates among other labels. A column of nothing but dates is meant to be so."""
    dates = np.flatnonzero(pd.Series(labels, dtype="str").str.fullmatch(f"(?i)(?:{DATE.pattern})"))
    if len(dates) in (0, len(labels)):
        return []
    first = int(np.isin(codes, dates).argmax())
    text = (
        f"Some labels are dates: {named(facet, labels[dates])}, first in {locate(table, first, name)}. "
        "A spreadsheet may have made them from entries such as 1-2 or MAR1. If so, format the column as "
        "text and type them again."
    )
    return [Note("labels_are_dates", "warning", text)]


def _whole_if_possible(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int64) if ((values % 1 == 0) & (abs(values) < 1e15)).all() else values


def _other(table: pd.DataFrame, name: str) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """A further column: numbers if that loses nothing, such as a weight or an age, and text otherwise."""
    cells = table[name]
    with suppress(InputError):
        values = numbers(table, name)
        known = ~np.isnan(values)
        is_code = cells[known].str.contains(r"(?i)^0\d|^\d{16}|true|false").any()
        if known.any() and not is_code and cells[known].nunique() == len(pd.unique(values[known])):
            return _whole_if_possible(values)
    return cells.mask(cells == "").array
