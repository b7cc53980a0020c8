"""Every input of a function of one float: 2^16 of float16, and 2^32 of float32 in chunks."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kernelvet.contract import Contract
from kernelvet.engine import diagnosis
from kernelvet.engine.accuracy import accuracy, finite
from kernelvet.engine.checker import Checker, Record, new_record, variant_of
from kernelvet.engine.guards import Layout
from kernelvet.engine.options import Options
from kernelvet.engine.sandbox import Bench, Mishap
from kernelvet.engine.tasks import Task, chosen_kernels
from kernelvet.engine.trial import Buffers, Step
from kernelvet.loading import import_file
from validation.call import Call
from validation.case import Case
from validation.catalogue import find_operator
from validation.errors import DeviceError, InvalidArgument, UsageError, unknown
from validation.params import Choice
from validation.tensor import Array, TensorInfo
from validation.tolerances import Tolerances
from validation.truth import Truth
from validation.verdict import Verdict, judge

SWEPT_TYPES = ("float32", "float16")
CHUNK = 2**26
"""Inputs in a task."""
CALL = 2**18
"""Inputs in a call of the kernel."""
BLOCK = 2**15
"""Inputs judged at once: the reference's temporaries then stay in the cache."""


@dataclass
class _Tally:
    compared: int = 0
    wrong: int = 0
    nearest: tuple[Truth, list[Verdict]] | None = None
    """The block that came nearest to its limit, or furthest past it."""
    largest: tuple[float, float] = (0.0, 0.0)
    """The largest finite error of a result other than zero, and its input."""

    def add(self, values: Array, truth: Truth, verdicts: list[Verdict]) -> None:
        worst = verdicts[0]
        self.compared += worst.compared
        if self.nearest is None or worst.severity > self.nearest[1][0].severity:
            self.nearest = truth, verdicts
        if deviations := worst.deviations:
            self.wrong += 0 if worst.passed else int(np.count_nonzero(deviations.wrong))
            # A flush is allowed, and counted in ULPs it would hide every other error.
            errors = np.where(worst.actual[deviations.at] == 0, 0, deviations.error)
            at = int(errors.argmax())
            if self.largest[0] < errors[at] < math.inf:
                self.largest = float(errors[at]), float(values[deviations.at[at]])


def _sweep_chunk(
    bench: Bench, call: Call, first: int, count: int, tolerances: Tolerances, file: str | None
) -> Record:
    """In the child, since sending 32 GiB through a pipe would take longer than judging it."""
    if file:
        import_file(Path(file))
    operator, info = find_operator(call.operator), call.first_input
    run = bench.place.prepare(bench.kernel, call, bench.kernel.launch_settings(bench.place.device)[0], None)
    buffers, tally, rng = Buffers(bench, call, Layout()), _Tally(), np.random.default_rng(first)
    bits = np.dtype(f"u{info.dtype.itemsize}")
    ramp, block_calls = np.arange(info.size).astype(bits), {}
    for start in range(first, first + count, info.size):
        bench.begin(0)
        (inputs,) = tolerances.confine(
            call, [(ramp + bits.type(start)).view(info.dtype).reshape(info.shape)], rng
        )
        seen = buffers.call(run, [inputs], Step(Layout()))
        assert inputs is not None and seen.outputs
        whole = Truth(operator, call, [inputs]) if start == first else None
        objection = seen.damage or (whole and judge(whole, seen.outputs, tolerances)[0].objection)
        if objection:
            return {"status": "failed", "failure": dict(zip(("cause", "message"), objection, strict=True))}
        fresh = min(info.size, first + count - start)
        for block in (slice(at, min(at + BLOCK, fresh)) for at in range(0, fresh, BLOCK)):
            values = inputs.reshape(-1)[block]
            if values.size not in block_calls:
                block_calls[values.size] = operator.bind([TensorInfo(values.shape, info.dtype)], call.params)
            truth = Truth(operator, block_calls[values.size], [values])
            tally.add(
                values,
                truth,
                judge(truth, {name: x.reshape(-1)[block] for name, x in seen.outputs.items()}, tolerances),
            )
    return _outcome(tally)


def _outcome(tally: _Tally) -> Record:
    assert tally.nearest
    truth, verdicts = tally.nearest
    record = accuracy(truth, verdicts) | {"status": "passed", "elements": tally.compared}
    record |= {"largest_error": finite(tally.largest[0]), "largest_error_input": finite(tally.largest[1], 9)}
    if not verdicts[0].passed:
        count = f"{tally.wrong:,} of {tally.compared:,} inputs give a wrong result"
        message = f"{count}\nworst: {diagnosis.worst_element(truth, verdicts[0])}"
        record |= {
            "status": "failed",
            "failure": {"cause": diagnosis.kind_of_error(truth, verdicts[0]), "message": message},
        }
    return record


def _run(checker: Checker, contract: Contract, call: Call, name: str, first: int, count: int) -> Record:
    kernel, origin = contract.kernel, contract.operator.origin
    record = new_record(kernel.operator, kernel.name, name) | variant_of(call)
    file = origin.file if origin and not origin.module.startswith("validation.") else None
    if reason := checker.history(kernel).excuse(None):
        return record | {"status": "skipped", "reason": reason}
    try:
        record["device"] = checker.describe(kernel)[0]
        arguments = call, first, count, checker.tolerances, file
        return record | checker.sandbox(kernel).call(
            kernel, checker.deadline(kernel, call), _sweep_chunk, *arguments
        )
    except DeviceError as error:
        return record | {"status": "skipped", "reason": str(error)}
    except Mishap as mishap:
        checker.history(kernel).mishaps[mishap.kind] += 1
        return record | {
            "status": mishap.status,
            "failure": {"cause": mishap.cause, "message": mishap.message},
        }


def _variants(contract: Contract, data_type: str) -> Iterator[Case]:
    """A case for each choice that the kernel takes, with the other parameters at their defaults."""
    params = contract.operator.params
    values: dict[str, Any] = {
        name: each.examples for name, each in params.items() if isinstance(each, Choice)
    }
    values |= {name: contract.pins[name] for name in contract.kernel.only}
    size = min(CALL, 256 ** np.dtype(data_type).itemsize)
    shapes = contract.kernel.shapes or [(size,), *((1,) * rank + (size // 512, 512) for rank in range(3))]
    for combination in itertools.product(*values.values()):
        choices = dict(zip(values, combination, strict=True)) | {"data_type": data_type}
        for case in (Case(contract.operator, choices | {"shape": tuple(each)}) for each in shapes):
            try:
                if contract.admits(case.call):
                    yield case
                    break
            except InvalidArgument:
                break


def plan_sweep(
    options: Options,
    words: Sequence[str],
    backends: Sequence[str],
    names: Sequence[str],
    data_types: Sequence[str],
) -> list[Task]:
    for data_type in set(data_types) - set(SWEPT_TYPES):
        raise UsageError(unknown("type to sweep", data_type, SWEPT_TYPES))
    contracts = [Contract(each) for each in chosen_kernels(words, backends, names)]
    tasks = []
    for contract, data_type in itertools.product(contracts, data_types):
        total = 256 ** np.dtype(data_type).itemsize
        for case in _variants(contract, data_type) if contract.operator.elementwise else ():
            variant = case.id.rpartition("/shape:")[0]
            for first in range(0, total, CHUNK):
                name = f"{variant}/bits:{first:#010x}"
                run = partial(
                    _run, contract=contract, call=case.call, name=name, first=first, count=min(CHUNK, total)
                )
                tasks.append(Task(contract.operator.name, contract.kernel.name, name, run))
    if not tasks:
        raise UsageError(
            "nothing to sweep: that takes a kernel of a function of one float, such as an activation"
        )
    return tasks
