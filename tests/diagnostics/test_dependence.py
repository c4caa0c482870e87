"""Q3 and the components of the residuals."""

import numpy as np
import pytest

import mfrm_report as mr
from tests import made


def test_q3_is_the_correlation_of_standardized_or_raw_residuals():
    fit = made.fit(made.ratings(criteria=4))
    observations = mr.diagnose_mfrm(fit).observations
    for standardized, column in ((True, "StdResidual"), (False, "Residual")):
        q3 = mr.q3_statistic(fit, standardized=standardized)
        np.testing.assert_allclose(q3.matrix, observations.pivot_table(column, "Person", "Criterion").corr())
        assert q3.pairs["Q3Star"].mean() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("options", [{}, {"method": "JML"}, {"model": "GPCM"}])
@pytest.mark.parametrize(("facet", "standardized"), [("Rater", True), ("Criterion", False)])
def test_the_expected_correlation_is_what_the_model_gives(options, facet, standardized):
    fit = made.fit(made.ratings(persons=2000, criteria=4, per_person=2), **options)
    pairs = mr.q3_statistic(fit, facet, standardized=standardized).pairs
    assert pairs["Q3"].mean() < -0.2
    assert pairs["Excess"].mean() == pytest.approx(0, abs=0.03)
    assert not pairs["Flagged"].any()


def test_a_rater_who_copies_is_flagged():
    data = made.ratings(persons=80, raters=5)
    data = data.sort_values(["Person", "Criterion"])
    data.loc[data["Rater"] == "R3", "Score"] = data.loc[data["Rater"] == "R1", "Score"].to_numpy()
    pairs = mr.q3_statistic(made.fit(data), "Rater").pairs
    flagged = pairs[pairs["Excess"] == pairs["Excess"].max()]
    assert flagged[["Level1", "Level2", "Flagged"]].to_numpy().tolist() == [["R1", "R3", True]]


@pytest.mark.parametrize("facet", ["Rater", None])
def test_components_rebuild_the_matrix(facet):
    fit = made.fit(made.ratings())
    pca = mr.analyze_residual_pca(fit, facet, components=12)
    columns = [facet] if facet else ["Rater", "Criterion"]
    matrix = mr.diagnose_mfrm(fit).observations.pivot_table("StdResidual", "Person", columns).corr()
    loadings = pca.loadings.set_index(columns)
    assert loadings.index.tolist() == matrix.index.tolist()
    np.testing.assert_allclose(loadings @ loadings.T, matrix, atol=1e-8)
    np.testing.assert_allclose(pca.eigenvalues["Eigenvalue"], np.linalg.eigvalsh(matrix)[::-1], atol=1e-10)
    assert pca.eigenvalues["Cumulative"].iloc[-1] == pytest.approx(1)
    assert not pca.indefinite and not pca.notes


def test_an_indefinite_matrix_is_reported():
    fit = made.fit(made.ratings(persons=80, raters=7, per_person=2))
    with pytest.warns(mr.MfrmReportWarning):
        pca = mr.analyze_residual_pca(fit, "Rater")
    assert pca.indefinite and pca.eigenvalues["Eigenvalue"].iloc[-1] < 0
    assert pca.eigenvalues["Proportion"].isna().all()
    kept = pca.loadings.dropna()["Rater"]
    assert pca.unavailable == mr.mfrm_residual_network(fit).matrix.loc[kept, kept].isna().sum().sum() / 2 > 0
    assert made.note_codes(pca) == [
        "indefinite_correlations",
        "incomplete_correlations",
        "uncorrelated_levels",
    ]
    assert "indefinite" in repr(pca)


def test_no_overlap_leaves_nothing_to_analyse():
    with pytest.raises(mr.DesignError, match="share 30 persons"):
        mr.analyze_residual_pca(made.fit(made.ratings(per_person=2)), "Rater", min_pairs=30)
