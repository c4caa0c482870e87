import pandas as pd
import pytest

import mfrm_report as mr
from tests.reference import fitted


def beside(shared, file, fit):
    expected = pd.read_csv(shared / "expected" / file, dtype={"Level": str}).set_index(["Facet", "Level"])
    return expected, mr.diagnose_mfrm(fit).elements.set_index(["Facet", "Level"]).loc[expected.index]


@pytest.mark.parametrize("name", ["core", "sparse"])
@pytest.mark.parametrize("method", ["jml", "mml"])
def test_fit_statistics_match_the_reference(shared, name, method):
    expected, found = beside(shared, f"{name}.rsm.{method}.elements.csv", fitted(shared, name, "rsm", method))
    for column in expected:
        assert found[column].tolist() == pytest.approx(expected[column].tolist(), abs=1e-3), column


def test_matches_what_facets_prints(shared):
    expected, found = beside(shared, "binary.facets_measures.csv", fitted(shared, "binary", "rsm", "jml"))
    expected = expected.rename(columns={"Estimate": "Measure", "PTMEA": "PointMeasure"})
    for column in expected:
        tolerance = 1e-4 if column in ("Measure", "SE") else 0.00501
        assert found[column].tolist() == pytest.approx(expected[column].tolist(), abs=tolerance), column
