"""Any supported file as a table of text cells."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import InputError, MfrmReportError, listing, nearest
from ..core.notes import Note, counted
from .columns import FILE_ROW, header_key, record_notes
from .labels import as_text, distinct_text
from .text import existing_file, read_text

# The header is looked for in this many rows.
_TOP_ROWS = 200
_SEPARATORS = "\t;,| "
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | os.PathLike[str],
    columns: Iterable[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, an SPSS file or a Parquet file, told apart by their content.

    Parameters
    ----------
    path : str or path
    columns : iterable of str
        Names expected in the header. They pick the sheet, the separator and the header's row.
        A name that is absent is no error here.
    sheet : str or int, optional
        A sheet's name, or its number from 1.
    encoding : str, optional
        Of a text file. It is detected by default.

    Returns
    -------
    pandas.DataFrame
        Stripped text, with "" for blanks and ISO text for dates, and without empty rows. The index
        holds the file's row numbers, which `columns.locate` reports.
    """
    file = existing_file(path)
    wanted = {header_key(name) for name in columns}
    start = _signature(file)
    notes: list[Note] = []
    if sheet is not None and start not in _WORKBOOKS:
        raise InputError(f"{file.name} is not a workbook, so it has no sheet {sheet!r}. Leave the sheet out.")
    with _readable(file):
        if start in _WORKBOOKS:
            grid = _sheet(file, wanted, sheet)
            grid = grid.iloc[_header_row(grid.head(_TOP_ROWS).to_numpy().tolist(), wanted)[0] :]
        elif start == b"PAR1":
            grid = _typed(pd.read_parquet(file))
        elif start in (b"$FL2", b"$FL3"):
            grid = _typed(_spss(file))
        else:
            grid = _delimited(read_text(file, encoding, notes), wanted, file.name)
    table = _below_header(grid, wanted, file.name, notes)
    if notes:
        record_notes(table, notes)
    return table


def read_lines(file: Path, encoding: str | None, notes: list[Note]) -> list[str]:
    """The lines of a text file, or the rows of a workbook with commas between their cells."""
    if _signature(file) not in _WORKBOOKS:
        return read_text(file, encoding, notes).split("\n")
    with _readable(file):
        grid = _sheet(file, set(), 1)
    rows = grid.reindex(range(1, max(grid.index, default=0) + 1), fill_value="").to_numpy()
    return [",".join(row) for row in rows]


def _signature(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(4)


@contextmanager
def _readable(file: Path) -> Iterator[None]:
    try:
        yield
    except (MfrmReportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(
            f"{file.name} cannot be read ({str(error).strip()}). "
            "If it opens in its own program, save it again as CSV or xlsx, without a password."
        ) from error


def _header_row(rows: Sequence[Sequence[str]], wanted: set[str]) -> tuple[int, int]:
    """The header's place among `rows`, and how many of the wanted names it has."""
    rows = rows[:_TOP_ROWS]
    hits = [len(wanted.intersection(map(header_key, row))) for row in rows]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if any(hits):
        return max(range(len(rows)), key=lambda row: (hits[row], filled[row] > 1)), max(hits)
    # A title fills fewer cells than the rows of the table do.
    usual = Counter(count for count in reversed(filled) if count).most_common(1)
    least = usual[0][0] if usual else 0
    return next((row for row, count in enumerate(filled) if count >= max(least - 1, min(least, 2))), 0), 0


def _delimited(text: str, wanted: set[str], name: str) -> pd.DataFrame:
    """The rows of a text file from its header on."""
    if not text.strip():
        raise InputError(f"{name} is empty. Save the data in it again.")
    lines = [line[:100_000] for line in islice(io.StringIO(text[:2_000_000]), _TOP_ROWS)]

    def split(separator: str) -> list[list[str]]:
        # Line by line, so that a stray quotation mark in a title swallows nothing.
        tops = (line.strip() if separator == " " else line for line in lines)
        return [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in tops]

    def merit(separator: str) -> tuple[int, bool, float]:
        rows = split(separator)
        header, hits = _header_row(rows, wanted)
        widths = [len(row) for row in rows[header:] if row]
        even = widths.count(widths[0]) / len(widths) if widths and widths[0] > 1 else 0
        return hits, even > 0.5 and separator != " ", even

    separator = max(_SEPARATORS, key=merit)
    header = _header_row(split(separator), wanted)[0]
    # A header cell may hold a line break, and then the header starts on an earlier line.
    while header and lines[header].count('"') % 2 and "".join(lines[:header]).count('"') % 2:
        header -= 1
    text = text.split("\n", header)[-1]
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text)
    reader = csv.reader(io.StringIO(text[:2_000_000]), delimiter=separator, skipinitialspace=True)
    width = len(next(reader))
    try:
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            names=range(width + 8),  # room to see rows that are longer than the header
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"starting at row (\d+)", str(error)):
            raise _open_quote(name, header + int(found[1]) + 1) from None
        if found := re.search(r"in line (\d+)", str(error)):
            raise _too_long(name, header + int(found[1]), width, separator) from None
        raise
    grid.index += header + 1
    return _aligned(grid, width, separator, name)


def _aligned(grid: pd.DataFrame, width: int, separator: str, name: str) -> pd.DataFrame:
    """`grid` as wide as its header, if no row has slipped out of its columns."""
    for _, cells in grid.items():
        texts = cells.cat.categories
        for cell in texts[texts.str.contains("\n")]:
            # Rows caught between two stray quotation marks have a row's separators. Prose has ", ".
            counts = [line.count(separator) for line in cell.split("\n")]
            like_rows = {counts[0] + counts[-1], *counts[1:-1]} == {width - 1}
            if like_rows and width > 2 and separator != " " and f"{separator} " not in cell:
                raise _open_quote(name, grid.index[cells == cell][0])
    beyond = _text(grid.iloc[:, width:]) != ""
    if not beyond.any(axis=None):
        return grid.iloc[:, :width]
    first = grid[0].iloc[1:]
    if separator != "," and not beyond.iloc[:, 1:].any(axis=None) and beyond[width].mean() >= 0.5:
        row_names = first[first != ""]
        if row_names.is_unique and row_names.str.isdigit().all():
            # R's write.table gives its row numbers no header.
            body = grid.iloc[1:, 1 : width + 1].set_axis(range(width), axis=1)
            return pd.concat([grid.iloc[:1, :width].astype("str"), body.astype("str")])
    raise _too_long(name, beyond.any(axis=1).idxmax(), width, separator)


def _open_quote(name: str, row: int) -> InputError:
    return InputError(
        f'A quotation mark (") in row {row} of {name} is not closed in that row. Close or remove it.'
    )


def _too_long(name: str, row: int, width: int, separator: str) -> InputError:
    return InputError(
        f"Row {row} of {name} has more cells than its header, which has {width}. Name every column, and put "
        f"quotation marks around any cell that has {separator!r} in it."
    )


def _sheet(file: Path, wanted: set[str], sheet: str | int | None) -> pd.DataFrame:
    """The rows of the chosen sheet, or of the one sheet that has the wanted columns."""
    from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

    with file.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    names = [about.name for about in sheets]
    if sheet is None:
        merits = {}
        for about in sheets:
            top = [
                list(map(as_text, row))
                for row in book.get_sheet_by_name(about.name, load_merged_cells=False).to_python(
                    nrows=_TOP_ROWS
                )
            ]
            visible = about.visible == SheetVisibleEnum.Visible
            merits[about.name] = (len(top) > 1, _header_row(top, wanted)[1], visible)
        best = [name for name in names if merits[name] == max(merits.values())]
        if len(best) > 1 and merits[best[0]][0]:
            raise InputError(
                f"{file.name} has several sheets that could hold the data: {listing(map(repr, best), 12)}. "
                "Choose one with sheet= (--sheet)."
            )
    else:
        best = [name for name in names if header_key(name) == header_key(sheet)]
        best = best or [name for number, name in enumerate(names, 1) if str(number) == str(sheet)]
        if not best:
            raise InputError(
                f"{file.name} has no sheet {sheet!r} (numbers start at 1). {nearest(sheet, names)}"
            )
    chosen = str(sheet) if sheet in best else best[0]
    try:
        page = book.get_sheet_by_name(chosen, load_merged_cells=True)
    except MergedCellsNotSupported:  # ods
        page = book.get_sheet_by_name(chosen, load_merged_cells=False)
    top_row, left = page.start or (0, 0)
    grid = pd.DataFrame(page.to_python(), dtype=object)
    # A cell merged down several rows is shown as the value of each.
    cells = grid.to_numpy(copy=True)
    for (first, column), (last, _) in page.merged_cell_ranges or ():
        if 0 <= first - top_row < len(cells) and 0 <= column - left < cells.shape[1]:
            cells[first - top_row : last - top_row + 1, column - left] = cells[first - top_row, column - left]
    return _text(pd.DataFrame(cells, index=grid.index + top_row + 1, dtype=object))


def _spss(file: Path) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError:
        raise InputError("SPSS files need pyreadstat. Install it with: pip install pyreadstat") from None
    return pyreadstat.read_sav(str(file))[0]


def _typed(data: pd.DataFrame) -> pd.DataFrame:
    """A table that has its own header, as rows of text below a row 0 of names."""
    data = data.reset_index(drop=not any(data.index.names), allow_duplicates=True)
    header = pd.DataFrame([[as_text(name) for name in data.columns]], dtype="str")
    return pd.concat([header, _text(data.set_axis(header.columns, axis=1))], ignore_index=True)


def _text(grid: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, values in grid.items():
        nested = values.dtype == object and values.map(pd.api.types.is_list_like).any()
        codes, text = distinct_text(values.map(str) if nested else values)
        columns[name] = pd.Series(text, dtype="str").str.strip().array.take(codes)
    return pd.DataFrame(columns, index=grid.index)


def _below_header(grid: pd.DataFrame, wanted: set[str], name: str, notes: list[Note]) -> pd.DataFrame:
    """The table whose names are in the first row of `grid`."""
    grid = _text(grid)
    filled = (grid != "").to_numpy()
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(grid) < 2:
        raise InputError(f"{name} is empty, or has no rows below its header. Check that the data were saved.")
    header, table = grid.iloc[0], grid.iloc[1:]
    # Files joined end to end repeat their header, perhaps with its byte order mark.
    repeats = np.flatnonzero(table.iloc[:, -1].str.lower() == header.iloc[-1].lower())
    for place, cell in enumerate(header):
        repeats = repeats[table.iloc[repeats, place].str.lstrip("\ufeff").str.lower() == cell.lower()]
    table = table.drop(table.index[repeats]) if len(repeats) else table

    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        cell = " ".join(cell.split()) or f"Column {place}"
        if cell in names and header_key(cell) in wanted:
            raise InputError(f"{name} has two columns named {cell!r}. Give them different names.")
        while cell in names:
            cell += f" ({place})"
        names[cell] = None
    table = table.set_axis(list(names), axis=1).rename_axis(FILE_ROW)
    if len(repeats):
        text = f"The file repeats its header in {counted(len(repeats), 'row')}, which were left out."
        notes.append(Note("header_repeated", "info", text))
    return table
