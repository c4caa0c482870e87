"""How often 95% intervals hold the true severity, on data from the workloads' own generator.

python benchmarks/ratings_coverage.py [DATA_SETS]
"""

import sys
import warnings

import numpy as np
from common import workloads

import mfrm_report as mr

if __name__ == "__main__":
    warnings.simplefilter("ignore", mr.MfrmReportWarning)
    data_sets = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for persons, raters in ((60, 6), (300, 12)):
        covered = {"MML": [], "JML": []}
        for seed in range(data_sets):
            data, truth = workloads.ratings(persons, raters, seed)
            for method, hits in covered.items():
                fit = mr.fit_mfrm(data, "Person", ["Rater", "Criterion"], "Score", method=method)
                found = fit.measures.set_index("Level").loc[truth.index]
                hits.append(((found["Measure"] - truth).abs() <= 1.96 * found["SE"]).mean())
        rates = ", ".join(f"{method} {np.mean(hits):.1%}" for method, hits in covered.items())
        print(f"{persons} persons, {raters} raters, {data_sets} data sets: {rates} (target for MML 93-97%)")
