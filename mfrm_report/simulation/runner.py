"""The one way that trials are run: here, in worker processes or on a Dask cluster.

A trial depends on its number and its seed alone, and uses one BLAS thread, so its answer is the same
wherever and whenever it runs.
"""

import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ..core.errors import InputError, whole_number
from ..core.limits import check_limit
from ..core.progress import progress_bar
from .checkpoint import Checkpoint

Trial = Callable[[int, int], Any]

MOST_TRIALS = 1_000_000
# Long enough to hide the cost of sending a batch, and short enough that no worker waits for the last.
_BATCH_SECONDS = 0.2


def trial_seeds(seed: int | None, count: int) -> list[int]:
    """A seed for each trial, short enough for a spreadsheet. Asking for more keeps the earlier ones."""
    check_limit("trials", count, MOST_TRIALS, "Ask for fewer replications or designs.")
    source = np.random.SeedSequence(whole_number("seed", seed, 0))
    return (source.generate_state(count, np.uint64) >> np.uint64(16)).tolist()


@dataclass(frozen=True)
class Workers:
    """Where trials run, as the public functions' arguments of these names say."""

    n_jobs: int = 1
    client: Any = None
    scheduler: str | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise InputError(f"n_jobs must be a number of workers, or -1 for all cores, not {self.n_jobs!r}.")
        if self.client is not None and self.scheduler is not None:
            raise InputError("Give a Dask client or a scheduler's address, but not both.")

    def run(
        self, label: str, trial: Trial, seeds: Sequence[int], checkpoint: Checkpoint | None = None
    ) -> list[Any]:
        """``trial(number, seed)`` for each seed, in order, but for those that `checkpoint` already holds."""
        with ExitStack() as stack:
            done = {} if checkpoint is None else stack.enter_context(checkpoint.opened())
            waiting = [(number, seed) for number, seed in enumerate(seeds) if number not in done]
            bar = stack.enter_context(progress_bar(label, len(waiting), "trial", self.progress))
            for batch in stack.enter_context(closing(self._batches(trial, waiting))):
                if checkpoint is not None:
                    checkpoint.add(batch)
                done.update(batch)
                bar.update(len(batch))
        return [done[number] for number in range(len(seeds))]

    def _batches(self, trial: Trial, waiting: list[tuple[int, int]]) -> Any:
        from joblib import Parallel, delayed, effective_n_jobs

        with self._engine() as n_jobs:
            # The first trial compiles the kernels, once for all workers. The next two set the batch size.
            yield _Batch(trial, waiting[:1])()
            began = time.perf_counter()
            yield _Batch(trial, waiting[1:3])()
            each, rest = (time.perf_counter() - began) / 2 + 1e-9, waiting[3:]
            size = max(1, int(min(_BATCH_SECONDS / each, len(rest) / effective_n_jobs(n_jobs) / 4)))
            batches = (_Batch(trial, rest[first : first + size]) for first in range(0, len(rest), size))
            if rest:
                parallel = Parallel(n_jobs, batch_size=1, return_as="generator_unordered", max_nbytes=None)
                yield from parallel(delayed(batch)() for batch in batches)

    @contextmanager
    def _engine(self) -> Iterator[int]:
        """Point joblib at the cluster, if there is one, and give the `n_jobs` to ask it for."""
        if self.client is None and self.scheduler is None:
            yield int(self.n_jobs)
            return
        from joblib import parallel_config

        try:
            from distributed import Client
        except ImportError:
            raise InputError("A cluster needs Dask. Run: pip install 'mfrm-report[cluster]'") from None
        with ExitStack() as stack:
            try:
                client = self.client or stack.enter_context(Client(self.scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"No Dask scheduler answers at {self.scheduler!r} ({error}). "
                    "Check that it is running, and give its address as tcp://HOST:PORT."
                ) from None
            if not isinstance(client, Client):
                raise InputError(f"client must be a Dask Client, not a {type(client).__name__}.")
            stack.enter_context(parallel_config("dask", client=client))
            yield -1


@dataclass(frozen=True, repr=False)
class _Batch:
    """Trials that travel with their data, so that Dask can run them again if their worker dies."""

    trial: Trial
    numbered_seeds: list[tuple[int, int]]

    def __call__(self) -> dict[int, Any]:
        with one_thread():
            return {number: self.trial(number, seed) for number, seed in self.numbered_seeds}


_LIMITS: list[Any] = []
_LIMITS_LOCK = threading.Lock()
_blas = functools.cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is the whole process's, so the last thread to leave lifts it."""
    with _LIMITS_LOCK:
        _LIMITS.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _LIMITS_LOCK:
            _LIMITS.pop().restore_original_limits()
