"""For the benchmarks that judge results and not speed."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor


def on_all_cores[Case, Result](work: Callable[[Case], Result], cases: Sequence[Case]) -> list[Result]:
    """Each case's result, in order."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")  # of each process in the pool
    with ProcessPoolExecutor() as pool:
        return list(pool.map(work, cases, chunksize=1 + len(cases) // 50))
