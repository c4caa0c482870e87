"""The last check of a shared archive: identifiers and local paths that stand unmarked in text."""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..core.notes import PERSON
from ..core.results import Result

WITHHELD = "[withheld]"

_PERSON_COLUMNS = frozenset({PERSON, "Person", "Actor", "sender", "receiver"})
_TOKEN = re.compile(r"[A-Za-z0-9]+|[^\x00-\x7f]")
_NUMBER = re.compile(r"[-+]?\d{0,4}([.,]\d+)?")
# From a drive, a home folder, a server or the root, through folders whose names may hold spaces.
_PATH = re.compile(
    r"""(?<![\w/\\.:)\]%]) (?: file:/+ | [A-Za-z]:[/\\] | ~[/\\] | \\\\ | /(?=[^\s/\d][^/\n]*\S/\S) )
        (?: [^\s/\\] [^/\\\n"]* [/\\]+ )* [^\s"]* [^\s".,;:)]""",
    re.VERBOSE,
)


def walk(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """A value and all that it holds, down to tables, arrays and plain values."""
    seen = set() if seen is None else seen
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    parts: Iterable[Any] = value if isinstance(value, list | tuple) else ()
    if dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        parts = [*value, *value.values()]
    for part in parts:
        yield from walk(part, seen)


def persons_of(results: tuple[Result, ...]) -> tuple[set[str], set[str]]:
    """The names that the person facet goes by, and every person's and actor's identifier."""
    parts = list(walk(results))
    holders: list[Any] = [part for part in parts if dataclasses.is_dataclass(part)]
    facets = {*_PERSON_COLUMNS, *(p.person for p in holders if isinstance(getattr(p, "person", None), str))}
    facets -= {name for part in holders if hasattr(part, "person") for name in getattr(part, "facets", ())}
    columns = [
        part.actors for part in holders if isinstance(getattr(part, "actors", None), np.ndarray | tuple)
    ]
    for frame in (part for part in parts if isinstance(part, pd.DataFrame)):
        columns += [column for name, column in frame.items() if name in facets]
    return facets, {str(label) for column in columns for label in pd.Series(column).dropna().unique()}


def is_distinctive(label: str) -> bool:
    """Whether a label can be told from the numbers and the letters of ordinary prose."""
    return len(label.strip()) >= (3 if label.isascii() else 2) and not _NUMBER.fullmatch(label)


class Scrubber:
    """Replaces local paths, and the distinctive ones among some labels, wherever they stand in `texts`."""

    def __init__(self, replacements: dict[str, str], texts: Iterable[str]) -> None:
        # One pattern for every person would be slow, so it holds only those whose words all occur.
        words = {word for text in texts for word in _TOKEN.findall(text)}
        found = [
            name for name in replacements if is_distinctive(name) and words.issuperset(_TOKEN.findall(name))
        ]
        choices = "|".join(map(re.escape, sorted(found, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"(?<![A-Za-z0-9])(?<!\d\.)(?:{choices})(?![A-Za-z0-9])")
        self._replacements = replacements

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._replacements[match[0]], _PATH.sub(WITHHELD, text))
