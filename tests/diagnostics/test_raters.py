"""The reading of each rater, on data with known faults."""

import numpy as np
import pytest

import mfrm_report as mr
from tests import made

FLAGS = ["Severe", "Lenient", "Erratic", "Unrelated", "Central", "Wide", "Halo"]


def flags(data, **options):
    raters = mr.diagnose_mfrm(made.fit(data, **options)).raters.set_index("Level")[FLAGS].fillna(False)
    return {flag: list(raters.index[raters[flag]]) for flag in FLAGS if raters[flag].any()}


def patterns(data, **options):
    return {flag: who for flag, who in flags(data, **options).items() if flag not in ("Severe", "Lenient")}


def panel(seed=0):
    return made.ratings(seed, persons=150, raters=7, criteria=4, categories=6, per_person=4)


@pytest.mark.parametrize("method", ["MML", "JML"])
def test_the_example_has_the_faults_that_were_planted_in_it(method):
    found = flags(mr.example_ratings(), method=method)
    assert found == {"Severe": ["R03"], "Lenient": ["R08"], "Erratic": ["R10"], "Central": ["R05"]}


def test_own_thresholds_do_not_hide_central_tendency():
    assert flags(mr.example_ratings(), model="PCM", step_facet="Rater")["Central"] == ["R05"]


def test_one_score_for_every_criterion_of_half_the_work_is_halo_and_not_central_tendency():
    data = panel()
    first = data.groupby(["Person", "Rater"])["Score"].transform("first")
    data["Score"] = data["Score"].mask((data["Rater"] == "R3") & (data["Group"] == "A"), first)
    assert patterns(data) == {"Halo": ["R3"]}


def test_favouring_the_ends_is_a_wide_range():
    data = panel()
    stretched = data["Score"].map({1: 1, 2: 1, 3: 2, 4: 5, 5: 6, 6: 6})
    assert patterns(data.assign(Score=data["Score"].mask(data["Rater"] == "R3", stretched)))["Wide"] == ["R3"]


@pytest.mark.parametrize("options", [{}, {"model": "GPCM", "step_facet": "Rater"}])
def test_scores_that_ignore_the_work_are_found_and_hide_nobody_else(options):
    data = panel()
    own = data["Rater"] == "R3"
    data.loc[own, "Score"] = np.random.default_rng(0).permutation(data.loc[own, "Score"])
    found = flags(data, **options)
    assert found["Unrelated"] == ["R3"] and "R6" in found["Severe"] and "R0" in found["Lenient"]


def test_one_score_for_everything_is_unrelated_to_the_work():
    data = panel()
    assert patterns(data.assign(Score=data["Score"].mask(data["Rater"] == "R3", 4)))["Unrelated"] == ["R3"]


@pytest.mark.parametrize("seed", range(8))
def test_raters_who_follow_the_model_have_no_pattern_flagged(seed):
    assert patterns(panel(seed)) == {}


def test_shift_is_the_fair_average_against_the_panel_in_either_orientation():
    plain, flipped = (mr.diagnose_mfrm(made.fit(panel(), positive_facets=given)) for given in (None, "Rater"))
    fair = plain.of("Rater")["FairAverage"]
    np.testing.assert_allclose(plain.raters["Shift"], fair - fair.mean())
    np.testing.assert_allclose(flipped.raters["Shift"], plain.raters["Shift"], atol=1e-9)


@pytest.mark.parametrize("shape", [{"persons": 4}, {"raters": 2}])
def test_too_little_evidence_gives_no_verdict(shape):
    raters = mr.diagnose_mfrm(made.fit(made.ratings(**shape))).raters
    assert raters[["Noise", "Erratic", "Spread", "Central", "Distinction", "Halo"]].isna().all(axis=None)
