"""How often one drifted rater among 20 is found, and how often any of the other 19 is blamed.

python benchmarks/drift.py [PAIRS_OF_SITTINGS]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import softmax

import mfrm_report as mr

RATERS, CRITERIA, THRESHOLDS = 20, np.array([-0.4, -0.1, 0.1, 0.4]), [0, -1.8, -0.6, 0.6, 1.8]


def sitting(rng, persons, severity, ability, ring):
    """Each person is rated on every criterion by three raters: at random, or by neighbours on a rota."""
    teams = rng.random((persons, RATERS)).argsort(axis=1)[:, :3]
    teams = (np.arange(persons)[:, None] + np.arange(3)) % RATERS if ring else teams
    person, seat, criterion = np.indices((persons, 3, len(CRITERIA))).reshape(3, -1)
    rater = teams[person, seat]
    eta = rng.normal(ability, 1.2, persons)[person] - severity[rater] - CRITERIA[criterion]
    below = softmax(np.outer(eta, np.arange(5)) - np.cumsum(THRESHOLDS), axis=1).cumsum(axis=1)[:, :-1]
    score = (below < rng.random((len(eta), 1))).sum(axis=1)
    return pd.DataFrame({"Person": person, "Rater": rater, "Criterion": criterion, "Score": score})


def trial(seed, persons, size, method, ring):
    rng = np.random.default_rng(seed)
    severity, change = rng.normal(0, 0.5, RATERS), size * (np.arange(RATERS) == 0)
    # The later persons are abler too, which must not look like drift.
    sittings = sitting(rng, persons, severity, 0, ring), sitting(rng, persons, severity + change, 0.4, ring)
    fits = (mr.fit_mfrm(data, "Person", ["Rater", "Criterion"], "Score", method=method) for data in sittings)
    table = mr.compare_calibrations(*fits).table.iloc[:RATERS]
    flagged, covered = (
        table["Drifted"].to_numpy(bool),
        (table["Lower"] <= change) & (change <= table["Upper"]),
    )
    return flagged[0], flagged[1:].any(), covered.mean(), table["Drift"].iloc[0]


if __name__ == "__main__":
    warnings.simplefilter("ignore", mr.MfrmReportWarning)
    pairs = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print(f"{pairs} pairs of sittings for each row")
    print("method  design  ratings a rater  drift   found  another blamed  95% coverage  mean estimate")
    for method, ring, persons, size in (
        ("MML", False, 250, 0.5),
        ("MML", False, 500, 0.5),
        ("MML", False, 1000, 0.5),
        ("MML", False, 500, 0.0),
        ("MML", True, 1000, 0.5),
        ("JML", False, 1000, 0.5),
        ("JML", True, 1000, 0.5),
    ):
        found, blamed, covered, estimate = np.mean(
            [trial(seed, persons, size, method, ring) for seed in range(pairs)], axis=0
        )
        print(
            f"{method:<8}{'rota' if ring else 'random':<8}{persons * 12 / RATERS:15.0f}{size:7.1f}{found:8.1%}"
            f"{blamed:16.1%}{covered:14.1%}{estimate:15.3f}",
            flush=True,
        )
