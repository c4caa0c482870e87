import numpy as np
import pandas as pd
import pytest

from tests.reference import fitted

CASES = [
    *(
        f"{name}.{model}.{method}"
        for name in ("core", "sparse")
        for model in ("rsm", "pcm", "gpcm")
        for method in ("mml", "jml")
    ),
    *["essays.rsm.mml", "georgia.rsm.mml", "guilford.rsm.jml", "writing.rsm.mml", "writing.pcm.mml"],
]


def estimates(fit):
    rows = {("facet", r.Facet.lower(), r.Level): (r.Measure, r.SE) for r in fit.measures.itertuples()}
    rows |= {("step", r.StepLevel.lower(), str(r.Step)): (r.Threshold, r.SE) for r in fit.steps.itertuples()}
    rows |= {("slope", "criterion", r.Level): (r.Slope, r.SE) for r in fit.slopes.itertuples()}
    names = {"Intercept": "mean", "SD": "sd"}
    rows |= {("population", "", names[r.Term]): (r.Estimate, r.SE) for r in fit.population.itertuples()}
    return rows | {("loglik", "", ""): (fit.log_likelihood, np.nan)}


@pytest.mark.parametrize("case", CASES)
def test_matches_the_reference_fit(shared, case):
    fit = fitted(shared, *case.split("."))
    expected = pd.read_csv(shared / "expected" / f"{case}.csv", dtype=str, keep_default_na=False)
    found = estimates(fit)
    assert fit.converged
    assert len(found) == len(expected)
    for row in expected.itertuples():
        estimate, error = found[row.Kind, row.Owner.lower(), row.Level]
        assert estimate == pytest.approx(float(row.Estimate), abs=1e-3 if row.Kind == "loglik" else 1e-4), row
        if row.SE:
            assert error == pytest.approx(float(row.SE), rel=0.01), row


def test_judges_that_skip_categories_stay_comparable(shared):
    fit = fitted(shared, "llm_judges", "PCM")
    assert fit.measures["Measure"].tolist() == pytest.approx(
        [-1.19, -1.30, 2.69, 0.82, -0.78, -0.26], abs=0.01
    )
    assert "relocated" in [note.code for note in fit.notes]
    assert fit.steps.loc[fit.steps["Threshold"].isna(), "Reason"].str.contains("no usable rating").all()
