"""The time and memory of a residual network on a million ratings, given the fit and its diagnostics.

python benchmarks/network.py
"""

import tracemalloc
from functools import partial

from common import show_time, timed, workloads

import mfrm_report as mr

PERSONS = 100_000

for raters, target in ((20, None), (200, 35), (1000, None)):
    fit = mr.fit_mfrm(workloads.ratings(PERSONS, raters)[0], "Person", ["Rater", "Criterion"], "Score")
    job = partial(mr.mfrm_residual_network, fit, mr.diagnose_mfrm(fit))
    _, seconds = timed(job, 3)
    show_time(
        f"Network of {raters:,} raters, {len(fit.data):,} ratings", seconds, workloads.yardstick(), target
    )
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"  peak {peak / 1e6:,.0f} MB; one persons x raters matrix would take {PERSONS * raters * 8 / 1e6:,.0f} MB"
    )
