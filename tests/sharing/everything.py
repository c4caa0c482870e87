"""One small result of every type, from data with planted identifiers, and an exact comparison."""

import dataclasses
import functools

import numpy as np
import pandas as pd

import mfrm_report as mr
from mfrm_report.core.results import LeftOut
from mfrm_report.report.registry import is_described

PERSON, ACTOR, RATER = "zqperson", "zqactor", "zqrater"


def ratings():
    data = mr.example_ratings()
    data = data[data.Person.isin(data.Person.unique()[:60])]
    return data.assign(Person=PERSON + data.Person, Rater=RATER + data.Rater).rename(
        columns={"Person": "Pupil"}
    )


def linking_results(fit):
    later = ratings().assign(Pupil=lambda data: data.Pupil + "b")
    later["Score"] = (later.Score - (later.Rater == RATER + "R07")).clip(lower=1)
    drift = mr.compare_calibrations(fit, mr.fit_mfrm(later, "Pupil", fit.facets, "Score"))
    models = mr.compare_mfrm(fit, mr.fit_mfrm(ratings(), "Pupil", fit.facets, "Score", "PCM"))
    return drift, mr.anchors_from(drift), mr.score_persons(fit, later), models


def residual_results(fit):
    network = mr.mfrm_residual_network(fit, facet="Criterion", missing="complete", clusters=2)
    correlations = network, mr.mfrm_residual_network(fit), mr.q3_statistic(fit), mr.analyze_residual_pca(fit)
    return (
        *correlations,
        mr.estimate_bias(fit, "Rater", "Pupil"),
        mr.estimate_bias(fit),
        mr.analyze_dff(fit, "Rater"),
    )


def event_results():
    events = mr.example_events("contacts")[:300]
    events = events.assign(sender=ACTOR + events.sender, receiver=ACTOR + events.receiver)
    actors = [*sorted({*events.sender, *events.receiver}), ACTOR + "silent"]
    fit = mr.dem(events[:260], "degrees + baseline(intervals=2)", "duration()", directed=False, actors=actors)
    return fit, mr.get_ranking(fit, events[260:], k_max=5, return_probabilities=True)


def simulation_results(fit):
    network = mr.mfrm_residual_network(fit, facet="Criterion", missing="complete", clusters=2)
    spec = mr.extract_mfrm_sim_spec(fit, latent_distribution="empirical")
    study = mr.evaluate_mfrm_signal_detection(sim_spec=spec, bias_rater=RATER + "R02", reps=2, seed=1)
    return mr.calibrate_diagnostics(fit, 19, seed=1), mr.cluster_stability(fit, network, 5, seed=1), study


@functools.cache
def results():
    fit = mr.fit_mfrm(ratings(), "Pupil", ["Rater", "Criterion"], "Score")
    left_out = LeftOut.because("An analysis", mr.DesignError("It needs more ratings."))
    follow_ups = (*residual_results(fit), *linking_results(fit), *simulation_results(fit))
    return (fit, mr.diagnose_mfrm(fit), *follow_ups, *event_results(), left_out)


def assert_same(new, old):
    assert type(new) is type(old.item() if isinstance(old, np.generic) else old)
    if dataclasses.is_dataclass(old):
        assert_same(vars(new), {field.name: getattr(old, field.name) for field in dataclasses.fields(old)})
    elif isinstance(old, dict):
        assert new.keys() == old.keys()
        for key in old:
            assert_same(new[key], old[key])
    elif isinstance(old, list | tuple):
        for pair in zip(new, old, strict=True):
            assert_same(*pair)
    elif isinstance(old, pd.DataFrame):
        pd.testing.assert_frame_equal(new, old, check_exact=True)
        assert new.attrs == old.attrs
    elif isinstance(old, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        pd.testing.assert_series_equal(pd.Series(new), pd.Series(old), check_exact=True)
    elif isinstance(old, np.ndarray):
        np.testing.assert_array_equal(new, old, strict=True)
    else:
        assert new is old or new == old or (new != new and old != old)


@functools.cache
def report():
    return mr.mfrm_report(*filter(is_described, results()), title="Everything")
