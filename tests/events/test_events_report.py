import zipfile

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import mfrm_report as mr
from mfrm_report.cli import app

FORMULA = (
    "degrees + inertia(transformation='log') + monadic_cov('age', fun='absdiff') + baseline(intervals=3)"
)


@pytest.fixture(scope="module")
def report():
    events = mr.example_events().replace({str(k): f"Secret{k}" for k in range(1, 15)})
    events["time"] = pd.Timestamp("2024-03-01", tz="Europe/Paris") + pd.to_timedelta(events["time"], "h")
    ages = pd.Series({f"Secret{k}": k**2 for k in range(15)})
    covariates = {"age": {"2024-01-01": ages, "2024-03-02": ages * 2}}
    fit = mr.rem(events[:560], FORMULA, directed=True, actors=list(ages.index), covariates=covariates)
    return mr.mfrm_report(fit, mr.get_ranking(fit, events[560:]))


def test_tables_hold_the_results(report):
    fit, ranking = report.results
    ratios = report.tables["rate_ratios"].data
    np.testing.assert_allclose(np.log(ratios["Upper"]), fit.coefficients.eval("Estimate + 1.959964 * SE"))
    table = report.tables["ranking_comparison"].data.set_index(["Events", "Ranking"])
    assert table["MRR"]["All", "Model"] == ranking.mrr
    assert table["MRR"]["All", "Chance"] == pytest.approx(np.mean(1 / np.arange(1, 211)))
    assert table["Top10"]["All", "Chance"] == pytest.approx(10 / 210)
    assert table["N"]["New pairs", "Model"] + table["N"]["Repeated pairs", "Model"] == 140
    assert set(report.plots) == {"event_effects", "recall", "event_baseline", "event_residuals"}


def test_an_archive_replays_and_a_shared_one_names_no_actor(report, tmp_path):
    mr.save_archive(report, tmp_path / "full.mfrm")
    fit, ranking = mr.load_archive(tmp_path / "full.mfrm").results
    assert mr.get_ranking(fit, ranking.ranks[["time", "sender", "receiver"]]).mrr == report.results[1].mrr
    mr.share_archive(report, tmp_path / "shared.mfrm")
    shared = mr.load_archive(tmp_path / "shared.mfrm")
    assert "Secret" in report.to_html() and "Secret" not in shared.to_html()
    assert "ranking_comparison" in shared.tables
    with zipfile.ZipFile(tmp_path / "shared.mfrm") as archive:
        assert not any(b"Secret" in archive.read(name) for name in archive.namelist())


def test_bursts_are_found_and_a_model_of_them_passes():
    formula = "count(type='out_sender', transformation='bin', window=0.05)"
    events = mr.simulate_events(formula, [-4, 4], actors=6, directed=True, n_events=500, seed=1)
    codes = [
        [note.code for note in mr.mfrm_report(mr.rem(events, text, directed=True)).findings]
        for text in ("intercept()", formula)
    ]
    assert "timing_misfit" in codes[0] and "timing_misfit" not in codes[1]


def run(*arguments):
    return CliRunner().invoke(app, ["events", *map(str, arguments)], catch_exceptions=False)


def test_command_on_spells_with_a_covariate(shared, tmp_path):
    (tmp_path / "teams.csv").write_text(
        "actor,value\n" + "".join(f"{k},{'xy'[k % 2]}\n" for k in range(1, 12))
    )
    columns = [
        "--time",
        "start",
        "--end",
        "end",
        "--sender",
        "NodeA",
        "--receiver",
        "NodeB",
        "--time-unit",
        "s",
    ]
    model = [
        "--formula",
        "monadic_cov('team', fun='same') + inertia(window='5min')",
        "--end-formula",
        "duration()",
    ]
    file, teams = shared / "data" / "events" / "badges.csv", f"team={tmp_path / 'teams.csv'}"
    result = run(file, "--undirected", *columns, *model, "--covariate", teams, "--out", tmp_path / "out")
    assert "Fitted 1,618 events, and ranked the 404" in result.output
    assert pd.read_csv(tmp_path / "out/tables/rate_ratios.csv")["Part"].tolist() == [
        "starts",
        "starts",
        "ends",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--directed or --undirected"),
        (["--directed", "--test-share", "20"], "--test-share"),
        (["--directed", "--test-share", "0.0001"], "no later events"),
        (["--directed", "--end-formula", "duration()"], "for spells"),
    ],
)
def test_command_refusals(tmp_path, options, message):
    mr.example_events().to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(mr.InputError, match=message):
        run(tmp_path / "log.csv", "--formula", "inertia()", "--out", tmp_path / "out", *options)
