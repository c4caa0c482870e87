"""Users' files as bytes and as text."""

import os
from pathlib import Path

import charset_normalizer

from ..core import limits
from ..core.errors import InputError, nearest
from ..core.notes import Note

# A table has too few words to tell code pages apart. With more candidates, Western names come out as
# Central European ones, and valid UTF-8 in Chinese or Japanese as something else.
_CODE_PAGES = {"cp1252": "Western European", "cp932": "Japanese"}
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", *_CODE_PAGES]
_ADVICE = (
    "Save it as UTF-8, or give its encoding (--encoding): cp1250 for Central European, cp1251 for Cyrillic, "
    "cp932 for Japanese, gbk for Chinese or cp949 for Korean."
)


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


def read_text(file: Path, encoding: str | None = None, notes: list[Note] | None = None) -> str:
    """The text of a file, with every kind of line end as a line feed. A guessed code page joins `notes`."""
    content = file.read_bytes()
    if encoding:
        try:
            text = content.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{file.name} cannot be read as {encoding!r} ({error}). {_ADVICE}") from None
    else:
        match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
        if match is None:
            raise InputError(
                f"{file.name} is not text in Unicode, or in a Western or Japanese encoding. {_ADVICE}"
            )
        text = str(match)
        if match.encoding in _CODE_PAGES and notes is not None and not text.isascii():
            kind = f"{_CODE_PAGES[match.encoding]} text ({match.encoding})"
            said = f"The file was read as {kind}. Do names look wrong? {_ADVICE}"
            notes.append(Note("encoding_assumed", "info", said))
    text = text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
