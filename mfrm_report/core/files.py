"""Writing files without losing any, and finding the folders that ship with the package."""

import hashlib
import json
import re
import secrets
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import OutputError, listing

# Lists, in each output folder, the files that this package wrote there, with their checksums.
LEDGER = ".mfrm-report.json"

_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def bundled(name: str) -> Path:
    """The "templates" or "notebooks" folder: inside an installed wheel, or beside the package's source."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "_bundled" / name
    return installed if installed.is_dir() else package.parent / name


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Give a temporary path to write, which replaces `path` only if the block finishes."""
    path = Path(path)
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: str | Path, content: str | bytes) -> Path:
    """Write bytes, or text as UTF-8, all at once or not at all."""
    with atomic(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(path)


def distinct(names: Iterable[str], pattern: str = "{}_{}", taken: Iterable[str] = ()) -> list[str]:
    """Number the repeats among `names`, so that they differ even where letter case is ignored."""
    used = {name.casefold(): 1 for name in taken}
    result = []
    for name in names:
        candidate, key = name, name.casefold()
        while candidate.casefold() in used:
            used[key] += 1
            candidate = pattern.format(name, used[key])
        used[candidate.casefold()] = 1
        result.append(candidate)
    return result


def safe_names(labels: Iterable[object], most: int = 50, taken: Iterable[str] = ()) -> list[str]:
    """A file name, without an ending, for each label: legal on every system, and distinct from the rest."""
    names = []
    for label in labels:
        text = unicodedata.normalize("NFC", str(label))
        kept = "".join(c if c == "-" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
        name = "_".join(kept.split()).strip("-_")[:most] or "unnamed"
        names.append(f"{name}_" if _WINDOWS_DEVICES.fullmatch(name) else name)
    return distinct(names, taken=taken)


def checksum(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def output_folder(folder: str | Path, part: str = "report") -> Iterator[Path]:
    """Give an empty folder to fill, whose files move into `folder` only if the block finishes.

    They replace what the last run of the same `part` wrote, and its other files are removed. A file
    that someone else made or edited is never replaced or removed.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder} is a file. Give the name of a folder.")
    staging = folder / f".partial-{secrets.token_hex(4)}"
    staging.mkdir(parents=True)
    try:
        yield staging
        _publish(staging, folder, part)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _publish(staging: Path, folder: Path, part: str) -> None:
    files = sorted(path for path in staging.rglob("*") if path.is_file())
    new = {path.relative_to(staging).as_posix(): [checksum(path)] for path in files}
    ledger = _read_ledger(folder)
    old = ledger.get(part, {})
    either = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    ours = {name for name, sums in either.items() if _is_unchanged(folder, name, sums)}
    in_the_way = [name for name in new if name not in ours and (folder / name).exists()]
    in_the_way += {str(above) for name in new for above in Path(name).parents if (folder / above).is_file()}
    if in_the_way:
        raise OutputError(
            f"Nothing was written to {folder}, as that would replace {listing(in_the_way)}, which "
            "mfrm-report did not write or someone has edited since. Move it, or choose another folder."
        )
    # Both versions count as ours until every file has moved, so that an interrupted run can be repeated.
    write_file(folder / LEDGER, json.dumps(ledger | {part: either}))
    for name in ours - new.keys():
        (folder / name).unlink()
        for above in Path(name).parents[:-1]:
            if not any((folder / above).iterdir()):
                (folder / above).rmdir()
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
    write_file(folder / LEDGER, json.dumps(ledger | {part: new}))


def _is_unchanged(folder: Path, name: str, checksums: list[str]) -> bool:
    path = folder / name
    inside = not Path(name).anchor and ".." not in Path(name).parts
    return inside and path.is_file() and checksum(path) in checksums


def _read_ledger(folder: Path) -> dict[str, dict[str, list[str]]]:
    """Checksums by part and file. Without a readable ledger, no file counts as ours."""
    try:
        parts = json.loads((folder / LEDGER).read_bytes())
        return {part: {name: list(sums) for name, sums in files.items()} for part, files in parts.items()}
    except (FileNotFoundError, ValueError, AttributeError, TypeError):
        return {}
