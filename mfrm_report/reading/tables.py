"""Any supported file as a table of text cells."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from ..core import limits
from ..core.errors import InputError, MfrmReportError
from ..core.notes import Note
from . import workbooks
from .columns import header_key, record_notes
from .delimited import delimited_rows
from .grids import TOP_ROWS, below_header, check_size, header_row, text_cells
from .labels import as_text
from .text import existing_file, read_text


def read_table(
    path: str | os.PathLike[str],
    columns: Iterable[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    most_rows: int = limits.RATINGS,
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
    most_rows : int
        A longer table is refused before its cells are read.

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
    if sheet is not None and start not in workbooks.SIGNATURES:
        raise InputError(f"{file.name} is not a workbook, so it has no sheet {sheet!r}. Leave the sheet out.")
    with _readable(file):
        if start in workbooks.SIGNATURES:
            grid = workbooks.sheet_rows(file, wanted, sheet)
            grid = grid.iloc[header_row(grid.head(TOP_ROWS).to_numpy().tolist(), wanted)[0] :]
        elif start == b"PAR1":
            grid = _typed(_parquet(file, most_rows))
        elif start in (b"$FL2", b"$FL3"):
            grid = _typed(_spss(file, most_rows))
        else:
            grid = delimited_rows(read_text(file, encoding, notes), wanted, file.name, most_rows)
    table = below_header(grid, wanted, file.name, notes)
    if notes:
        record_notes(table, notes)
    return table


def read_lines(file: Path, encoding: str | None, notes: list[Note]) -> list[str]:
    """The lines of a text file, or the rows of a workbook with commas between their cells."""
    if _signature(file) not in workbooks.SIGNATURES:
        return read_text(file, encoding, notes).split("\n")
    with _readable(file):
        grid = workbooks.sheet_rows(file, set(), 1)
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


def _parquet(file: Path, most_rows: int) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    about = read_metadata(file)
    check_size(file.name, about.num_rows, about.num_columns, most_rows)
    return pd.read_parquet(file)


def _spss(file: Path, most_rows: int) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError:
        raise InputError("SPSS files need pyreadstat. Install it with: pip install pyreadstat") from None
    about = pyreadstat.read_sav(str(file), metadataonly=True)[1]
    check_size(file.name, about.number_rows or 0, about.number_columns or 0, most_rows)
    return pyreadstat.read_sav(str(file))[0]


def _typed(data: pd.DataFrame) -> pd.DataFrame:
    """A table that has its own header, as rows of text below a row 0 of names."""
    data = data.reset_index(drop=not any(data.index.names), allow_duplicates=True)
    header = pd.DataFrame([[as_text(name) for name in data.columns]], dtype="str")
    return pd.concat([header, text_cells(data.set_axis(header.columns, axis=1))], ignore_index=True)
