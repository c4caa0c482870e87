"""How often a term on the actors' own past is called clear beside `degrees`, before and after adjustment.

python benchmarks/events_own_past.py [--reps 200]
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import mfrm_report as mr

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--reps", type=int, default=200)
reps = parser.parse_args().reps
warnings.simplefilter("ignore", mr.MfrmReportWarning)

SENT, INERTIA = "count(transformation='log')", "inertia(transformation='log')"
COUNT = f"{SENT} + baseline(intervals=8)"
OTHERS = ["count() + baseline(intervals=8)", "degree(transformation='log') + baseline(intervals=8)"]
OTHERS += ["count(window=2)", "common_partners() + baseline(intervals=8)", "triangle()"]
# The true term and its coefficient, whether directed, the number of events, and the terms that are fitted.
STUDIES = [
    (INERTIA, 0.0, True, 1000, [COUNT, INERTIA, *OTHERS]),
    (INERTIA, 0.0, True, 300, [COUNT, INERTIA]),
    (INERTIA, 0.0, False, 500, [COUNT, INERTIA, *OTHERS]),
    (INERTIA, 0.5, True, 1000, [INERTIA]),
    (SENT, 0.5, True, 1000, [SENT, COUNT]),
]

rows = []
for term, truth, directed, size, models in STUDIES:
    for seed in range(reps):
        events = mr.simulate_events(
            *((term, [-3, truth]) if truth else ("1", [-3])),
            actors=30,
            directed=directed,
            n_events=size,
            seed=seed,
        )
        for model in models:
            fit = mr.rem(events, f"degrees + {model}", directed=directed)
            plain, adjusted = fit.coefficients.iloc[0], fit.adjusted.iloc[0]
            found = plain["Estimate"], adjusted["Estimate"], plain["p"] < 0.05, adjusted["p"] < 0.05
            covered = abs(adjusted["Estimate"] - truth) < 1.959964 * adjusted["SE"]
            rows.append((truth, directed, size, model, *np.array([*found, covered], float)))
keys = ["True", "Directed", "Events", "Model"]
table = pd.DataFrame(rows, columns=[*keys, "Estimate", "Adjusted", "Clear", "ClearAdjusted", "Covered"])
print(f"30 actors, {reps} runs\n{table.groupby(keys, sort=False).mean().round(3).reset_index().to_string()}")
