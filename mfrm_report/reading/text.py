"""Users' files as bytes and as text."""

import os
from pathlib import Path

import charset_normalizer

from ..core import limits
from ..core.errors import InputError, nearest


def existing_file(path: str | os.PathLike[str]) -> Path:
    """`path`, once it is known to be a file with something in it, and within the limit of size."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a file, not a {type(path).__name__}.")
    file = Path(path).expanduser()
    if os.path.isdir(file):
        raise InputError(f"{str(path)!r} is a folder. Name a file in it.")
    if not os.path.isfile(file):
        beside = os.listdir(file.parent) if os.path.isdir(file.parent) else []
        hint = nearest(file.name, beside)
        raise InputError(
            f"There is no file {str(path)!r}. {hint if hint.endswith('?') else 'Check the path.'}"
        )
    size = file.stat().st_size
    if size == 0:
        raise InputError(f"{file.name} is empty. Save the data in it again.")
    limits.check_limit(
        f"bytes in {file.name}", size, limits.FILE_BYTES, "Save only the columns that you need."
    )
    return file


def read_text(file: Path, encoding: str | None = None) -> str:
    """The text of a file, with every kind of line end as a line feed."""
    content = file.read_bytes()
    try:
        text = (
            content.decode(encoding)
            if encoding
            else str(charset_normalizer.from_bytes(content).best() or "\0")
        )
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"{file.name} cannot be read as {encoding!r} ({error}). Give another encoding, or none."
        ) from None
    if "\0" in text.rstrip("\0") or text == "\0":
        raise InputError(f"{file.name} cannot be read as text. Give its encoding, or save it as UTF-8.")
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
