"""The template engine: where templates are found, how text is escaped, and how errors are told."""

import functools
import re
import traceback
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ..core.errors import InputError
from ..core.files import bundled

# An underscore inside a word, and a "<" or "&" that opens nothing, are plain text already.
_MARKDOWN_INLINE = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])|<(?!\s|0\.001$)|&(?=#?\w+;)")
_MARKDOWN_OPENING = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=>]))")


def escape_markdown(value: object) -> Markup:
    """Text that Markdown shows as it is, on one line, in a paragraph, a heading or a table cell."""
    if isinstance(value, Markup):
        return value
    text = _MARKDOWN_INLINE.sub(r"\\\g<0>", re.sub(r"\s*[\r\n]\s*", " ", str(value)).strip())
    return Markup(_MARKDOWN_OPENING.sub(r"\1\\", text))


@functools.lru_cache(maxsize=8)
def _environment(own_folder: str | Path | None, markdown: bool) -> jinja2.Environment:
    default = jinja2.FileSystemLoader(bundled("templates"))
    own = [jinja2.FileSystemLoader(own_folder, encoding="utf-8-sig")] if own_folder else []
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([*own, default, jinja2.PrefixLoader({"default": default})]),
        # Markdown uses autoescape too, so that macros, super() and |safe are not escaped a second time.
        autoescape=True,
        finalize=escape_markdown if markdown else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # A user's folder is read afresh, as they may add a template between two renderings.
        cache_size=0 if own_folder else 50,
    )


def render_template(name: str, own_folder: str | Path | None, context: dict[str, Any]) -> str:
    """Render a template such as "html/report.html.j2", from the user's folder if it is there."""
    try:
        return _environment(own_folder, name.startswith("markdown/")).get_template(name).render(context)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if own_folder and Path(frame.filename).is_relative_to(own_folder)]
        if not own:
            raise
        cause = str(getattr(error, "message", error))
        if isinstance(error, RecursionError):
            cause = f'it includes itself. To extend the original, write {{% extends "default/{name}" %}}'
        elif isinstance(error, jinja2.TemplateNotFound):
            cause = f"there is no template {error.name!r}"
        raise InputError(f"Template {own[-1].filename}, line {own[-1].lineno}: {cause}") from error
