"""Samples of a call's time, and their summary."""

import statistics
import time
from collections.abc import Callable

from validation.records import Timing

Sampler = Callable[[], float]
"""Takes one sample, and returns the seconds of one call."""

SHORTEST_SAMPLE = 1e-4
"""Quicker calls are repeated within a sample, so that reading the clock does not count."""

FEWEST_SAMPLES = 3
PATIENCE = 10
"""A slow call gets fewer samples once it has used so many times the budget."""

QUIET_SECONDS = 0.005
"""Longer than a scheduler tick, at which the system adds up other threads' time."""

LONGEST_SPIN = 0.5


def wall_seconds(action: Callable[[], object], repeats: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        action()
    return (time.perf_counter() - started) / repeats


def wall_sampler(action: Callable[[], object]) -> Sampler:
    repeats = 1

    def sample() -> float:
        nonlocal repeats
        while (seconds := wall_seconds(action, repeats)) * repeats < SHORTEST_SAMPLE:
            repeats *= 4
        return seconds

    return sample


def measure(sample: Sampler, budget: float) -> Timing:
    """Of a call that has run once before. Samples that end in the budget's first fifth only warm up."""
    started, samples = time.perf_counter(), []
    while True:
        seconds = sample()
        spent = time.perf_counter() - started
        if spent >= budget / 5:
            samples.append(max(seconds, 1e-9))  # A call that launches nothing takes no device time.
        if spent >= budget * (1 if len(samples) >= FEWEST_SAMPLES else PATIENCE):
            return summary(samples)


def summary(samples: list[float]) -> Timing:
    median, spread = statistics.median(samples), None
    if len(samples) >= FEWEST_SAMPLES:
        low, _, high = statistics.quantiles(samples, method="inclusive")
        spread = round((high - low) / median, 4)
    return {
        "seconds": significant(median),
        "least": significant(min(samples)),
        "spread": spread,
        "samples": len(samples),
    }


def significant(value: float) -> float:
    return float(f"{value:.4g}")


class Lull:
    """Thread pools spin for a while after their work, which would slow whoever is timed next."""

    def __init__(self) -> None:
        self._seen = 0.0

    def wait(self) -> None:
        """Until the process's other threads have stopped using the processor."""
        deadline = time.monotonic() + LONGEST_SPIN
        while time.monotonic() < deadline:
            before, self._seen = self._seen, time.process_time() - time.thread_time()
            if self._seen - before < QUIET_SECONDS / 10:
                return
            time.sleep(QUIET_SECONDS)
