"""How every benchmark measures and reports."""

import statistics
import time
from collections.abc import Callable


def race(*contenders: Callable[[], object], runs: int = 5) -> list[float]:
    """Each contender's median seconds. They take turns, so that a noisy moment falls on all alike."""
    seconds: list[list[float]] = [[] for _ in contenders]
    for _ in range(runs):
        for times, contender in zip(seconds, contenders, strict=True):
            started = time.perf_counter()
            contender()
            times.append(time.perf_counter() - started)
    return [statistics.median(times) for times in seconds]


def report(work: str, *figures: str) -> None:
    """One row of a Markdown table."""
    print("|", " | ".join([work, *figures]), "|", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"
