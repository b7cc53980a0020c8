"""The child's side of a case: calls the kernel on guarded tensors and reports what it saw."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from kernelvet.engine.guards import INPUT_POISONS, OUTPUT_POISONS, Guarded, Layout
from kernelvet.engine.memory import Host
from kernelvet.engine.sandbox import Bench
from kernelvet.execution import all_outputs
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

Inputs = Sequence[Array | None]


class Step(NamedTuple):
    """One call of the kernel. Steps in a row with the same layout share their buffers."""

    layout: Layout
    data: int = 0
    """Which set of inputs."""
    poison: int = 0
    settings: int = 0
    in_place: bool = False


class Seen(NamedTuple):
    outputs: dict[str, Array] | None
    """None if they are the first step's, bit for bit."""
    damage: tuple[str, str] | None
    """A cause and a message."""
    seconds: float


def describe(bench: Bench) -> tuple[str, list[dict[str, Any]]]:
    """The device's name, and the launch settings to try on it."""
    return bench.place.name, bench.kernel.launch_settings(bench.place.device)


def identical(first: Array, second: Array) -> bool:
    return (first.shape, first.dtype) == (second.shape, second.dtype) and first.tobytes() == second.tobytes()


def perform(
    bench: Bench, call: Call, data: Sequence[Inputs], steps: Sequence[Step], source: str | None = None
) -> list[Seen]:
    """`source` replaces the text of an OpenCL kernel."""
    settings = bench.kernel.launch_settings(bench.place.device)
    runs: dict[int, Run] = {}
    seen: list[Seen] = []
    buffers = None
    for number, step in enumerate(steps):
        bench.begin(number)
        if step.settings not in runs:
            runs[step.settings] = bench.place.prepare(bench.kernel, call, settings[step.settings], source)
        if buffers is None or buffers.layout != step.layout:
            buffers = Buffers(bench, call, step.layout)
        outputs, damage, seconds = buffers.call(runs[step.settings], data[step.data], step)
        first = seen[0].outputs if seen else None
        same = first and outputs and all(identical(first[name], array) for name, array in outputs.items())
        seen.append(Seen(None if same else outputs, damage, seconds))
        if damage:
            break
    return seen


class Buffers:
    def __init__(self, bench: Bench, call: Call, layout: Layout) -> None:
        self.place, self.signature, self.layout = bench.place, call, layout
        kernel = bench.kernel
        wanted = call.inputs | (call.fixed_outputs if kernel.writes_out else {})
        tensors: dict[str, Guarded | None] = {}
        for position, (name, info) in enumerate(wanted.items()):
            place = Host() if name in kernel.host_inputs else self.place
            tensors[name] = (
                Guarded(info, place, kernel, layout, position, name in call.inputs) if info else None
            )
        self.inputs = {name: tensors.pop(name) for name in call.inputs}
        self.outputs = {name: each for name, each in tensors.items() if each}

    def call(self, run: Run, values: Inputs, step: Step) -> Seen:
        inputs, outputs = dict(self.inputs), dict(self.outputs)
        for output in outputs.values():
            output.fill(OUTPUT_POISONS[step.poison], None)
        for guarded, array in zip(inputs.values(), values, strict=True):
            if guarded:
                guarded.fill(INPUT_POISONS[step.poison], array)
        if step.in_place and (first := next(iter(inputs.values()))):
            outputs[next(iter(outputs))] = first
        self.place.finish()

        started = time.perf_counter()
        returned = run(*(each and each.tensor for each in [*inputs.values(), *outputs.values()]))
        self.place.finish()
        seconds = time.perf_counter() - started

        damage, written = None, []
        for name, guarded in inputs.items():
            if guarded and guarded not in outputs.values() and (where := guarded.damage()):
                damage = "modifies an input", f"{name}: {where}"
        for name, output in outputs.items():
            elements, where = output.collect()
            written.append(elements)
            damage = ("writes outside the output", f"{name}: {where}") if where else damage
        results = all_outputs(self.signature, written, returned)
        on_host = (
            each if any(each is own for own in written) else self.place.to_host(each) for each in results
        )
        return Seen(dict(zip(self.signature.outputs, on_host, strict=True)), damage, seconds)
