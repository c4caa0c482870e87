import re

import pytest

import mfrm_report as mr
from mfrm_report.core.files import bundled, write_file
from tests.report.sample import sample


def themed(folder, name, text):
    write_file(folder / name, text)
    return mr.mfrm_report(sample(), title="<b> *a*", theme=folder)


def test_a_theme_file_sets_title_logo_colours_and_sections(tmp_path):
    write_file(tmp_path / "brand/logo.svg", "<svg/>")
    settings = 'Title = "Ours"\nlogo = "logo.svg"\nleave_out = ["main"]\n[colors]\naccent = "Teal"'
    theme = write_file(tmp_path / "brand/theme.toml", settings)
    report = mr.mfrm_report(sample(), sample(), theme=theme)
    page = report.to_html()
    assert "<h1>Ours</h1>" in page and "--accent: Teal;" in page
    assert 'src="data:image/svg+xml;base64,PHN2Zy8+"' in page
    assert list(report.tables) == ["hidden", "hidden_2"]
    assert mr.mfrm_report(sample(), title="Mine", theme=theme).title == "Mine"


def test_leaving_sections_out_never_hides_a_critical_finding():
    report = mr.mfrm_report(sample(), theme=mr.Theme(leave_out=["main", "appendix"]))
    assert [note.code for note in report.findings] == ["thin"]
    assert "Too thin." in report.to_html()


def test_a_misspelt_section_is_pointed_out():
    with pytest.warns(mr.MfrmReportWarning, match="Did you mean 'appendix'"):
        mr.mfrm_report(sample(), theme=mr.Theme(leave_out="apendix"))


def test_a_block_can_be_overridden_and_text_is_still_escaped(tmp_path):
    override = (
        '{%% extends "default/%s" %%}{%% block footer %%}Ours: {{ title }} {{ super() }}{%% endblock %%}'
    )
    page = themed(tmp_path, "html/page.html.j2", override % "html/page.html.j2").to_html()
    assert "Ours: &lt;b&gt; *a* Made with" in page
    text = themed(tmp_path, "markdown/report.md.j2", override % "markdown/report.md.j2").to_markdown()
    assert "Ours: \\<b> \\*a\\* Made with" in text


@pytest.mark.parametrize("path", sorted(bundled("templates").glob("[hm]*/*.j2")), ids=lambda path: path.name)
def test_any_template_can_be_replaced(tmp_path, path):
    report = themed(tmp_path, f"{path.parent.name}/{path.name}", "REPLACED")
    assert "REPLACED" in report.to_html() + report.to_markdown() + report._repr_html_()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{{ note.txet }}", "txet"),
        ("{% if %}", "Expected an expression"),
        ("{{ note | nonsense }}", "nonsense"),
        ("{{ 1 / (note.text | length * 0) }}", "division by zero"),
        ('{% include "gone.j2" %}', "no template 'gone.j2'"),
        ('{% extends "html/note.html.j2" %}', "default/"),
    ],
)
def test_a_template_error_gives_its_file_and_line(tmp_path, text, cause):
    report = themed(tmp_path, "html/note.html.j2", f"\n\n{text}")
    with pytest.raises(mr.InputError, match=rf"note\.html\.j2, line 3: .*{re.escape(cause)}"):
        report.save(tmp_path / "out")
    assert not list((tmp_path / "out").glob("*"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("titel = 'a'", "Did you mean 'title'"),
        ("title = ", "TOML"),
        ("title = 3", "title cannot be 3"),
        ("logo = 'gone.png'", "gone.png is not a file"),
        ("templates = '.'", "no templates in"),
        ("colors = {acent = 'red'}", "Did you mean 'accent'"),
        ("colors = {accent = 'red;}</style>'}", "not a colour"),
    ],
)
def test_a_bad_theme_names_its_fault(tmp_path, settings, message):
    with pytest.raises(mr.InputError, match=message):
        mr.Theme.from_file(write_file(tmp_path / "theme.toml", settings))
