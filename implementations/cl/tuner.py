"""Chooses among a kernel's declared launch settings by timing them, and remembers the choice."""

import contextlib
import hashlib
import json
import os
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from implementations.cl.library import load_source
from implementations.cl.scheduler import Scheduler
from validation.cache import cache_folder
from validation.call import Call
from validation.implementation import Implementation

ROUNDS = 7
WORTHWHILE_GAIN = 0.02
"""The default stays unless another setting saves this share of its time; less is noise."""


def _choice_file(implementation: Implementation, call: Call, scheduler: Scheduler, text: str) -> Path:
    """Calls share a choice if they build the same program and their sides have as many binary digits."""
    sizes = [[length.bit_length() for length in info.shape] for info in call.tensors]
    key = [implementation.operator, implementation.name, text, implementation.build_options(call), sizes]
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
    return cache_folder("cl-tuning") / f"{scheduler.record.fingerprint}-{digest}"


def chosen_settings(
    implementation: Implementation, call: Call, scheduler: Scheduler, text: str
) -> dict[str, Any]:
    """The tuned settings, or else the default. Never any but declared ones, whatever the cache holds."""
    candidates = implementation.launch_settings(scheduler.device)
    stored = None
    if len(candidates) > 1:
        with contextlib.suppress(OSError):
            stored = _choice_file(implementation, call, scheduler, text).read_bytes()
    return next((each for each in candidates if repr(each).encode() == stored), candidates[0])


def tune(
    implementation: Implementation, call: Call, arrays: Sequence[Any], scheduler: Scheduler
) -> dict[str, Any]:
    """Time each declared setting by device events, then keep and return the best.

    `arrays` are the arguments of the prepared kernel: its inputs, then the outputs that it writes.
    """
    candidates = implementation.launch_settings(scheduler.device)
    if len(candidates) == 1:
        return candidates[0]
    text = load_source(implementation)
    program = scheduler.library.build(text, implementation.build_options(call))
    runs = [implementation.prepare(call, settings, program, scheduler.queue) for settings in candidates]
    samples: list[list[float]] = [[] for _ in runs]
    # In turns, so that a drifting clock favours none. The first round warms up.
    for _ in range(1 + ROUNDS):
        for run, seconds in zip(runs, samples, strict=True):
            with scheduler.profile() as profile:
                run(*arrays)
            seconds.append(profile.seconds)
    medians = [statistics.median(seconds[1:]) for seconds in samples]
    medians[0] *= 1 - WORTHWHILE_GAIN
    best = candidates[medians.index(min(medians))]
    path = _choice_file(implementation, call, scheduler, text)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(repr(best).encode())
    draft.replace(path)
    return best
