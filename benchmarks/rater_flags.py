"""How often the uncalibrated reading flags some rater's pattern when all follow the model.

python benchmarks/rater_flags.py
"""

import warnings

import pandas as pd
from common import workloads

import mfrm_report as mr

REPS = 300
warnings.simplefilter("ignore", mr.MfrmReportWarning)

for persons, raters in ((60, 4), (300, 12), (2000, 60), (1600, 500)):
    rows = []
    for seed in range(REPS):
        data = workloads.ratings(persons, raters, seed)[0]
        reading = mr.diagnose_mfrm(mr.fit_mfrm(data, "Person", ["Rater", "Criterion"], "Score")).raters
        rows.append(reading[["Erratic", "Unrelated", "Central", "Wide", "Halo"]].any())
    flagged = pd.DataFrame(rows)
    rates = ", ".join(
        f"{name} {rate:.1%}" for name, rate in flagged.assign(Any=flagged.any(axis=1)).mean().items()
    )
    print(f"{persons} persons, {raters} raters, {REPS} data sets: {rates}")
