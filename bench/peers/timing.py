"""Timing a peer, judging its results, and keeping its failures to itself."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import numpy as np

Row = dict[str, Any]

# With glibc's defaults, a peer spends up to half its time on giving memory back and asking again.
MALLOC_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": "1000000000", "MALLOC_TRIM_THRESHOLD_": "1000000000"}
USERS_ENVIRONMENT = dict(os.environ)

PROCESSES = multiprocessing.get_context("forkserver")
PATIENCE_SECONDS = 40
MARGIN = 8


def prepare_processes(modules: list[str]) -> None:
    """Every peer's process will start with the settings, and with these modules imported."""
    os.environ.update(MALLOC_SETTINGS)
    PROCESSES.set_forkserver_preload(modules)


def before_alarm(seconds: float, function: Callable[..., Row], *arguments: Any) -> Row:
    signal.alarm(int(PATIENCE_SECONDS + 10 * seconds))
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)


class Sandbox:
    """A process for one peer, which is replaced if it crashes, hangs or breaks its GPU context."""

    def __init__(self, device: str, seconds: float) -> None:
        self.seconds = seconds
        # CUDA cannot be used after a fork if an import has so much as looked for a GPU.
        self.context = multiprocessing.get_context("spawn") if device == "gpu" else PROCESSES
        self.pool = ProcessPoolExecutor(1, self.context)

    def call(self, function: Callable[..., Row], *arguments: Any) -> Row:
        try:
            return self.pool.submit(before_alarm, self.seconds, function, *arguments).result()
        except Exception as failure:
            if isinstance(failure, BrokenExecutor) or "CUDA error" in str(failure):
                self.pool.shutdown()
                self.pool = ProcessPoolExecutor(1, self.context)
            raise


def rate(work: Callable[[], object], seconds: float) -> float:
    """Calls a second, of at least one call."""
    began = now = time.perf_counter()
    calls = 0
    while calls == 0 or now - began < seconds:
        work()
        calls += 1
        now = time.perf_counter()
    return calls / (now - began)


def rate_on_threads(lanes: list[Callable[[], object]], seconds: float, warm_up: int = 1) -> float:
    """Each lane is timed to its own last call, so that none is charged for waiting."""
    with ThreadPoolExecutor(len(lanes)) as threads:
        list(threads.map(lambda work: [work() for _ in range(warm_up)], lanes))
        return sum(threads.map(lambda work: rate(work, seconds), lanes))


def agreement(got: Any, expected: Any, close: bool, level: float = 1) -> Row:
    """Compares two images, in units of one 8-bit `level`, away from their borders.

    They are the "same" if all but a thousandth of the values are within one level. A peer that is
    known to use another filter or rounding need only be "close": within four levels on average.
    """
    got, expected = (np.squeeze(np.asarray(image, np.float64)) for image in (got, expected))
    if got.shape != expected.shape:
        raise ValueError(f"its result has the shape {got.shape}, not {expected.shape}")
    inside = tuple(
        slice(MARGIN, -MARGIN) if side > 4 * MARGIN else slice(None) for side in got.shape
    )
    difference = np.nan_to_num(np.abs(got - expected)[inside] / level, nan=255, posinf=255)
    agrees = difference.mean() <= 4 if close else (difference > 1.01).mean() <= 1e-3
    return {
        "agreement": "differs" if not agrees else "close" if close else "same",
        "max_difference": round(float(difference.max()), 3),
        "mean_difference": round(float(difference.mean()), 3),
    }
