"""The file that lets an interrupted study go on.

It is JSON, one value a line. The first line names the format and its version, and holds the seed and a
digest of each setting. Every later line maps trial numbers to their records. Lines are only ever added,
so a kill can spoil only the last, which is then dropped.
"""

import dataclasses
import functools
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from ..core.errors import InputError, OutputError, listing
from ..core.files import write_file

FORMAT, VERSION = "mfrm-report checkpoint", 1
_LONGEST_HEADER = 100_000

P = ParamSpec("P")
R = TypeVar("R")


class Checkpoint:
    """The finished trials of the study with this seed and these settings."""

    def __init__(self, path: str | Path, seed: int, settings: dict[str, Any]) -> None:
        self.path = Path(path)
        # Another release may give other answers, which must not be mixed with these.
        settings = settings | {"seed": seed, "the version of mfrm-report": version("mfrm-report")}
        digests = {name: _digest(value) for name, value in settings.items()}
        self.header: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION,
            "seed": seed,
            "settings": digests,
        }

    @contextmanager
    def opened(self) -> Iterator[dict[int, Any]]:
        """Give the records that are there, and keep the file open for more."""
        found = _read_header(self.path)
        if found is None:
            write_file(self.path, json.dumps(self.header) + "\n")
        elif found != self.header:
            old, new = found["settings"], self.header["settings"]
            changed = [name for name in new | old if old.get(name) != new.get(name)]
            raise InputError(
                f"The checkpoint {self.path} was made with other settings: {listing(changed or ['seed'])}. "
                "Use the same settings to resume it, or name another file to start afresh."
            )
        with self.path.open("r+b") as file:
            done, sound = {}, len(file.readline())
            for line in file:
                try:
                    batch = {int(number): record for number, record in json.loads(line).items()}
                except (ValueError, AttributeError):
                    batch = {}  # its trials run again
                if line.endswith(b"\n"):
                    done.update(batch)
                    sound += len(line)
            file.truncate(sound)
        with self.path.open("ab", buffering=0) as self._file:
            yield done

    def add(self, batch: dict[int, Any]) -> None:
        """Store some trials' records, which are plain values."""
        if batch:
            self._file.write(json.dumps(batch).encode() + b"\n")


def resumable(study: Callable[P, R]) -> Callable[P, R]:
    """Give a study that has no `seed` the seed of its `checkpoint`. Both are keyword arguments."""

    @functools.wraps(study)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        path = kwargs.get("checkpoint")
        if path is not None and not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the name of a file, not {path!r}.")
        if path is not None and kwargs.get("seed") is None and (header := _read_header(Path(path))):
            kwargs["seed"] = header["seed"]
        return study(*args, **kwargs)

    return run


def _read_header(path: Path) -> dict[str, Any] | None:
    """The first line, or None if the file is absent or empty."""
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Give the name of a file for the checkpoint.")
    if not path.exists() or not path.stat().st_size:
        return None
    with path.open("rb") as file:
        line = file.readline(_LONGEST_HEADER)
    try:
        header = json.loads(line)
        ours = header["format"] == FORMAT and line.endswith(b"\n")
        if ours and header["version"] == VERSION:
            ours = isinstance(header["settings"], dict) and isinstance(header["seed"], int)
    except (ValueError, TypeError, KeyError):
        ours = False
    if not ours:
        raise OutputError(f"{path} is not a checkpoint, and was left as it is. Name another file.")
    if header["version"] != VERSION:
        raise InputError(
            f"The checkpoint {path} has format {header['version']}, and this release reads format {VERSION}. "
            "Resume it with the release that made it, or name another file."
        )
    return header


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return {str(name): column.tolist() for name, column in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return vars(value) if dataclasses.is_dataclass(value) else str(value)
