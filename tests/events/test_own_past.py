"""The bias that actor effects give to terms on the actors' own past."""

import numpy as np
import pytest

import mfrm_report as mr

COUNT = "degrees + count(transformation='log') + baseline(intervals=8)"
INERTIA = "inertia(transformation='log')"


def noise(seed, directed=True):
    return mr.simulate_events("1", [-3], actors=30, directed=directed, n_events=500, seed=seed)


def codes(fit):
    return {note.code for note in mr.mfrm_report(fit).findings}


@pytest.mark.parametrize("directed", [True, False])
def test_the_bias_is_the_mean_estimate_in_noise(directed):
    logs = [noise(seed, directed) for seed in range(12)]
    for formula in (COUNT, "degrees + common_partners() + baseline(intervals=8)"):
        fits = [mr.rem(events, formula, directed=directed) for events in logs]
        mean = np.mean([fit.coefficients["Estimate"][0] for fit in fits])
        assert np.mean([fit.adjusted["Bias"][0] for fit in fits]) == pytest.approx(mean, rel=0.35)
        assert sum(fit.adjusted["p"][0] < 0.05 for fit in fits) <= 2


def test_the_report_states_a_real_effect_and_no_artefact():
    fit = mr.rem(noise(1), COUNT, directed=True)
    assert fit.coefficients["p"][0] < 0.05
    assert codes(fit) == {"own_past_bias", "no_event_effect"}
    events = mr.simulate_events(INERTIA, [-3, 0.5], actors=30, directed=True, n_events=1000, seed=1)
    assert codes(mr.rem(events, f"degrees + {INERTIA}", directed=True)) == {"event_effect"}


def test_without_degrees_nothing_is_adjusted():
    fit = mr.rem(noise(1), INERTIA, directed=True)
    assert fit.adjusted.drop(columns="Bias").equals(fit.coefficients)
