"""Pages from sections: the context that templates get, and the HTML and Markdown that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, ClassVar
from urllib.parse import quote

from markupsafe import Markup

from ..core.notes import Note, plain
from .cells import format_column, is_number
from .model import Block, Plot, Section, Table, Text
from .templating import render_template
from .theme import COLORS, Theme

SEVERITY_LABELS = {"critical": "Critical", "warning": "Check", "info": "Note", "good": "Good"}


@dataclass(frozen=True)
class PlotView:
    """A plot for a template. It is drawn only if the template asks for its SVG."""

    kind: ClassVar[str] = "plot"
    plot: Plot
    name: str
    title: str
    caption: str
    file: str

    @property
    def svg(self) -> Markup:
        from .figures import svg

        return Markup(svg(self.plot))


def table_view(table: Table, most_rows: int | None = None, ending: str = "") -> dict[str, Any]:
    """The rows and columns of a table that a page shows, as text."""
    shown = table.data.head(min(table.rows, most_rows or table.rows))
    headers = table.columns or {name: name for name in shown if name not in table.links.values()}
    columns = []
    for name in headers:
        texts = format_column(shown[name], table.formats.get(name))
        paths = shown[table.links[name]] if name in table.links else [None] * len(shown)
        links = [quote(path) if isinstance(path, str) else "" for path in paths]
        columns.append([{"text": text, "link": link} for text, link in zip(texts, links, strict=True)])
    return {
        "kind": "table",
        "name": table.name,
        "title": plain(table.title),
        "caption": plain(table.caption),
        "columns": [{"header": plain(str(h)), "numeric": is_number(shown[n])} for n, h in headers.items()],
        "rows": list(zip(*columns, strict=True)),
        "total_rows": len(table.data),
        "file": f"tables/{table.name}.{ending}" if ending else "",
        "data": table.data,
    }


def _note_view(note: Note, section: dict[str, Any] | None = None) -> dict[str, Any]:
    return {
        "kind": "note",
        "code": note.code,
        "severity": note.severity,
        "label": SEVERITY_LABELS[note.severity],
        "text": note.text,
        "section": section,
    }


def _block_view(block: Block, most_rows: int | None, ending: str) -> object:
    if isinstance(block, Text):
        return {"kind": "text", "text": plain(block.prose)}
    if isinstance(block, Note):
        return _note_view(block)
    if isinstance(block, Table):
        return table_view(block, most_rows, ending)
    return PlotView(block, block.name, plain(block.title), plain(block.caption), f"figures/{block.name}.svg")


def render_page(
    title: str,
    sections: Sequence[Section],
    findings: Sequence[Note] = (),
    *,
    theme: Theme | None = None,
    subtitle: str = "",
    template: str = "html/page.html.j2",
    tables: str = "",
    most_rows: int | None = None,
) -> str:
    """A self-contained page in the report's design, such as a rater's feedback or an index.

    Parameters
    ----------
    title, subtitle : str
    sections : sequence of Section
        Shown in the order given. A `Table` with `links` points to other pages.
    findings : sequence of Note
        Shown first, in the order given.
    theme : Theme, optional
    template : str
        Its folder, "html" or "markdown", decides how text is escaped.
    tables : str
        The ending, such as "csv", of the whole tables' files in ``tables/``, if the page can point to any.
    most_rows : int, optional
        Cuts tables shorter than they ask.

    Returns
    -------
    str
    """
    theme = theme or Theme()
    views = []
    sources: dict[Note, dict[str, Any]] = {}
    for section in sections:
        hidden = [block for block in section.blocks if isinstance(block, Table) and not block.rows]
        blocks = [_block_view(block, most_rows, tables) for block in section.blocks if block not in hidden]
        if blocks:
            views.append(
                {"key": section.key, "title": plain(section.title), "order": section.order, "blocks": blocks}
            )
            sources |= {note: views[-1] for note in section.findings if note not in sources}
    whole = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    context = {
        "title": plain(title),
        "subtitle": plain(subtitle),
        "findings": [_note_view(note, sources.get(note)) for note in findings],
        "sections": views,
        "files": [
            {"file": f"tables/{table.name}.{tables}", "title": plain(table.title), "rows": len(table.data)}
            for table in whole
            if tables
        ],
        "logo": theme.logo,
        "colors": COLORS | theme.colors,
        "version": version("mfrm-report"),
    }
    return render_template(template, theme.templates, context)
