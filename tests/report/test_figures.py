import re
import subprocess
import sys
from itertools import pairwise

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import mfrm_report as mr
from mfrm_report.report import figures, registry, style
from mfrm_report.report.model import Plot
from tests.report.sample import sample


@registry.draws("sample_any")
def draw_any(figure, data):
    data["draw"](figure)


def plot_of(draw):
    return Plot("any", "sample_any", "Any", {"draw": draw})


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_plot_is_saved_by_its_ending(tmp_path, ending, start):
    plot = sample(["$\\nonsense$", "$5$"]).plot()
    assert plot.save(tmp_path / f"a.{ending}").read_bytes().startswith(start)
    with pytest.raises(mr.InputError, match="'svg'"):
        plot.save(tmp_path / "a.svgg")


def test_svg_refers_only_to_its_own_ids_and_has_no_style_rule():
    one, other = (figures.svg(sample(labels).plot()) for labels in (["A", "B"], ["A", "C"]))
    ids = set(re.findall(r' id="([^"]*)"', one))
    assert ids == set(re.findall(r'(?:url\(|href=")#([^")]*)', one))
    assert ids and not any(name in other for name in ids)
    assert "<style" not in one


def test_the_users_matplotlib_settings_are_neither_used_nor_changed():
    expected = figures.svg(sample().plot())
    with matplotlib.rc_context({"font.size": 30, "svg.fonttype": "path", "text.usetex": True}):
        assert figures.svg(sample().plot()) == expected
        assert matplotlib.rcParams["font.size"] == 30


def test_drawing_needs_no_pyplot():
    code = "import sys, tests.report.sample as s; s.sample()._repr_html_()\n"
    code += "print('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_a_log_axis_has_plain_numbers():
    drawn = figures.svg(plot_of(lambda figure: figure.subplots().semilogx([1, 1000], [0, 1])))
    assert ">1,000<" in drawn
    assert "$" not in drawn


@pytest.mark.parametrize("count", [1, 4, 20, 60, 200])
def test_heat_map_labels_never_overlap(count):
    labels = [f"Examiner number {i}" for i in range(count)]
    matrix = pd.DataFrame(np.eye(count), labels, labels)
    figure = plot_of(lambda figure: style.heat_map(figure, matrix, label="r", limit=1)).figure
    FigureCanvasAgg(figure).draw()
    for texts in (figure.axes[0].get_xticklabels(), figure.axes[0].get_yticklabels()):
        assert len(texts) == count or count > 60
        assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(texts))


def test_a_missing_cell_looks_unlike_a_zero():
    matrix = pd.DataFrame([[0.0, np.nan]])
    figure = plot_of(lambda figure: style.heat_map(figure, matrix, label="r", limit=1)).figure
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, 0]
    corners = figure.axes[0].transData.transform([(-0.4, 0.4), (0.6, 0.4)]).astype(int)
    zero, missing = (pixels[y : y + 20, x : x + 20] for x, y in corners)
    assert np.ptp(zero) == 0
    assert np.ptp(missing) > 40


def test_shortened_labels_stay_distinct():
    labels = [f"A very long name {i} with the same ending" for i in (1, 2, 1)] + ["ab", "AB"]
    short = style.shorten(labels)
    assert short[0] == short[2] != short[1]
    assert short[3:] == ["ab", "AB"]
    assert max(map(len, short)) < 30


def test_a_dense_scatter_stays_small():
    x, y = np.random.default_rng(1).normal(size=(2, 50_000))
    assert len(figures.svg(plot_of(lambda figure: style.scatter(figure.subplots(), x, y)))) < 400_000
