"""What every benchmark needs: the workloads, and times in units of their yardstick."""

import importlib.util
import resource
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"

_spec = importlib.util.spec_from_file_location("workloads", SHARED / "workloads.py")
workloads = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(workloads)


def timed(job, repeats=1):
    """The job's result, and its shortest time in seconds."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - began)
    return result, min(times)


def show_time(label, seconds, yardstick, target=None):
    verdict = (
        ""
        if target is None
        else f"  target {target:g} Y: {'met' if seconds / yardstick <= target else 'MISSED'}"
    )
    print(f"{label:<58}{seconds:9.3f} s {seconds / yardstick:9.2f} Y{verdict}", flush=True)


def peak_gigabytes():
    """The most memory that this process has held (Linux counts it in KiB)."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
