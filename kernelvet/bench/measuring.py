"""The tasks of a benchmark. They run in a sandbox's child, so whatever dies there costs one row."""

import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from implementations.cpu.threads import get_threads
from kernelvet import api
from kernelvet.backends import BUILT_IN
from kernelvet.bench.limits import Limits, limits_of
from kernelvet.bench.peer import Timed, all_peers, open_library
from kernelvet.bench.stations import Action, OpenCL, Station, station_of
from kernelvet.bench.timing import PATIENCE, Lull, measure, significant, wall_sampler, wall_seconds
from kernelvet.bench.workload import Workload, make_workload
from kernelvet.engine.checker import Record
from kernelvet.engine.sandbox import Bench
from kernelvet.execution import all_outputs
from validation.case import Case
from validation.catalogue import find_operator
from validation.datasets.algebra import Choices
from validation.tolerances import load_tolerances


@dataclass(frozen=True)
class Settings:
    tolerances: str
    seconds: float
    """For each measurement."""
    threads: int | None
    tune: bool
    peers: bool
    minimum: bool


class Recipe(NamedTuple):
    """A case as it travels to the child."""

    operator: str
    choices: Choices
    seed: int
    pins: Mapping[str, Sequence[Any]]

    def case(self) -> Case:
        return Case(find_operator(self.operator), self.choices, self.seed, self.pins)


_ready: dict[str, Future[Workload]] = {}
_limits: dict[str, Limits] = {}
_lull = Lull()


def prepare(bench: Bench, settings: Settings, recipes: Sequence[Recipe]) -> None:
    """Make the first workload ready. If it is not, the others' references run beside its own."""
    if repr(recipes[0]) not in _ready:
        _ready.clear()
        make = partial(make_workload, tolerances=load_tolerances(settings.tolerances))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            _ready.update({repr(each): pool.submit(make, each.case()) for each in recipes})
    while (oldest := next(iter(_ready))) != repr(recipes[0]):
        del _ready[oldest]
    _ready[oldest].result()  # A reference that raised costs only its own workload.


@cache
def _station(arrays: str, place: Any) -> Station:
    return station_of(arrays, place)


def _settle(station: Station) -> None:
    if not station.gpu:  # Its events do not feel the host's threads.
        _lull.wait()


def _limits_for(station: Station, settings: Settings) -> Limits:
    return _limits.setdefault(station.hardware, limits_of(station, settings.seconds))


def locate(bench: Bench) -> tuple[str, str, bool]:
    """The kernel's device, the hardware behind it, and whether that is a GPU."""
    station = _station(bench.kernel.arrays, bench.place)
    return bench.place.name, station.hardware, station.gpu is not None


def machine_limits(bench: Bench, settings: Settings) -> Record:
    station = _station(bench.kernel.arrays, bench.place)
    limits = _limits_for(station, settings)
    threads = {} if station.gpu else {"threads": get_threads()}
    return threads | {"bandwidth": limits.bandwidth, "peak": limits.peak}


def library_version(bench: Bench, peer_number: int) -> str:
    """Raises if the peer's library cannot run on the kernel's hardware."""
    gpu = _station(bench.kernel.arrays, bench.place).gpu
    module, station = open_library(all_peers()[peer_number].library, gpu is not None)
    if gpu and station.hardware not in gpu and gpu not in station.hardware:
        raise RuntimeError(f"it runs on {station.hardware}; CUDA_VISIBLE_DEVICES chooses its device")
    station.finish()
    return str(module.__version__)


def _put_outputs(station: Station, workload: Workload) -> list[Any]:
    return [station.put(each) for each in workload.poisoned_outputs()]


class _Trial:
    """A kernel with one launch setting, called once on poisoned outputs and judged."""

    def __init__(
        self, bench: Bench, workload: Workload, inputs: list[Any], launch: Mapping[str, Any]
    ) -> None:
        kernel, call, station = bench.kernel, workload.call, _station(bench.kernel.arrays, bench.place)
        self.launch = launch
        self.outputs = _put_outputs(station, workload) if kernel.writes_out else []
        bench.begin(0)
        started = time.perf_counter()
        self.action = partial(bench.place.prepare(kernel, call, launch, None), *inputs, *self.outputs)
        returned = station.finished(self.action)()
        self.first_seconds = time.perf_counter() - started
        results = map(station.get, all_outputs(call, self.outputs, returned))
        self.verdicts = workload.judge(dict(zip(call.outputs, results, strict=True)))

    @property
    def passed(self) -> bool:
        return self.verdicts[0].passed


def _checked_trial(bench: Bench, settings: Settings, workload: Workload, inputs: list[Any]) -> _Trial:
    """With the setting that a call would use, or the first that fails of those that the tuner tries."""
    kernel, station = bench.kernel, _station(bench.kernel.arrays, bench.place)
    candidates = kernel.launch_settings(bench.place.device)
    if not isinstance(station, OpenCL):
        return _Trial(bench, workload, inputs, candidates[0])
    from implementations.cl.library import load_source
    from implementations.cl.tuner import chosen_settings, tune

    if settings.tune and len(candidates) > 1:
        for launch in candidates:
            if not (trial := _Trial(bench, workload, inputs, launch)).passed:
                return trial
        tune(kernel, workload.call, [*inputs, *trial.outputs], station.scheduler)
    launch = chosen_settings(kernel, workload.call, station.scheduler, load_source(kernel))
    return _Trial(bench, workload, inputs, launch)


def _failure(workload: Workload, trial: _Trial) -> Record:
    verdict = trial.verdicts[0]
    launch = [f"launched with {dict(trial.launch)}"] if trial.launch else []
    message = "\n".join([workload.evidence(verdict), *launch])
    return {"cause": verdict.objection[0] if verdict.objection else "wrong on a workload", "message": message}


def time_kernel(bench: Bench, settings: Settings, recipe: Recipe) -> tuple[Record, Record | None]:
    """What the case's record says of the check, and if the kernel passed, the figures of its speed."""
    kernel, workload = bench.kernel, _ready[repr(recipe)].result()
    call, station = workload.call, _station(kernel.arrays, bench.place)
    moved = {
        name: x
        for name, x in zip(call.inputs, workload.inputs, strict=True)
        if name not in kernel.host_inputs
    }
    inputs = [
        station.put(x) if name in moved and x is not None else x
        for name, x in zip(call.inputs, workload.inputs, strict=True)
    ]
    trial = _checked_trial(bench, settings, workload, inputs)
    checked = workload.accuracy(trial.verdicts)
    if not trial.passed:
        return checked | {"status": "failed", "failure": _failure(workload, trial)}, None

    bench.begin(0)
    _settle(station)
    timing = measure(station.sampler(trial.action), settings.seconds)
    figures: Record = {
        **timing,
        "clock": station.clock,
        "settings": {name: str(value) for name, value in trial.launch.items() if value is not None},
        "build_seconds": significant(max(0, trial.first_seconds - timing["seconds"])),
    }
    others: dict[str, Action] = {}
    if not station.shares_memory:
        sent = [each for each in moved.values() if each is not None]
        others["transfer_seconds"] = partial(
            _transfer, station, sent, trial.outputs, workload.poisoned_outputs()
        )
    if kernel.backend in BUILT_IN:
        others |= _whole_calls(kernel.name, station, workload, recipe)
    for name, action in others.items():
        bench.begin(0)
        figures[name] = _brief_timing(action, settings.seconds / 4)
    return checked | {"status": "passed"}, figures | _limit(workload, _limits_for(station, settings))


def _brief_timing(action: Action, budget: float) -> float:
    """The kernel is warm by now, so one call is enough of those that take long."""
    if (first := wall_seconds(action)) > PATIENCE * budget > 0:
        return significant(first)
    return measure(wall_sampler(action), budget)["seconds"]


def _whole_calls(backend: str, station: Station, workload: Workload, recipe: Recipe) -> dict[str, Action]:
    inputs, out = workload.inputs, tuple(workload.poisoned_outputs()) or None
    device = str(station.scheduler.record.index) if isinstance(station, OpenCL) else None
    keywords: dict[str, Any] = recipe.case().arguments[1] | {"backend": backend, "device": device}
    return {
        "run_seconds": partial(api.configure(recipe.operator, *inputs, **keywords).run, *inputs, out=out),
        "compute_seconds": partial(api.compute, recipe.operator, *inputs, out=out, **keywords),
    }


def _transfer(station: Station, inputs: list[Any], outputs: list[Any], targets: list[Any]) -> None:
    for array in inputs:
        station.put(array)
    for tensor, target in zip(outputs, targets, strict=False):
        station.get(tensor, target)
    station.finish()


def _limit(workload: Workload, limits: Limits) -> Record:
    call, arithmetic = workload.call, workload.truth.operator.arithmetic
    moved = sum(info.nbytes for info in call.tensors)
    _settle(limits.station)
    copying, operations = limits.copy_seconds(moved), float(arithmetic(call)) if arithmetic else 0.0
    figures = {"bytes": moved, "copy_seconds": copying}
    figures["limit_seconds"] = significant(max(copying, operations / limits.peak))
    return figures | ({"operations": operations} if operations else {})


def time_peer(bench: Bench, settings: Settings, recipe: Recipe, peer_number: int) -> Record | None:
    """None if the adapter does not cover the call."""
    peer, workload = all_peers()[peer_number], _ready[repr(recipe)].result()
    module, station = open_library(peer.library, _station(bench.kernel.arrays, bench.place).gpu is not None)
    inputs = [None if each is None else station.put(each) for each in workload.inputs]
    outputs = _put_outputs(station, workload)
    out = outputs[0] if len(outputs) == 1 else tuple(outputs)
    adapted = peer.adapter(module, workload.call, *inputs, out=out)
    if adapted is None:
        return None
    run, arrange = adapted if isinstance(adapted, Timed) else (adapted, lambda returned: returned)
    result = arrange(station.finished(run)())
    result = out if result is None else result
    figures = _peer_accuracy(
        workload, [*map(station.get, result if isinstance(result, tuple | list) else [result])]
    )
    _settle(station)
    return figures | measure(station.sampler(run), settings.seconds)


def _peer_accuracy(workload: Workload, results: list[Any]) -> Record:
    outputs = {}
    for (name, info), array in zip(workload.call.outputs.items(), results, strict=False):
        fits = not info.data_dependent and array.size == info.size
        outputs[name] = np.reshape(array, info.shape) if fits else array
    if len(outputs) < len(workload.call.outputs):
        return {"within": False}
    verdicts = workload.judge(outputs)
    figures = {} if verdicts[0].objection else workload.accuracy(verdicts)
    return {"within": verdicts[0].passed} | {
        key: figures[key] for key in ("error", "limit", "unit") if key in figures
    }
