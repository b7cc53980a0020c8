"""The cases of one kernel: its operator's datasets, narrowed and fitted to its contract."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from kernelvet.contract import Contract
from kernelvet.engine.options import ROUNDS, Options
from validation.case import Case, case_id, label, parse_case_id
from validation.datasets.algebra import Choices, Scope
from validation.datasets.pictures import PHOTO_SHAPE, read_picture
from validation.errors import InvalidArgument, UsageError
from validation.operator import Operator
from validation.tensor import Shape
from validation.window import round_up

Reshape = Callable[[Shape], Shape]

MULTIPLES = sorted({*(2**power for power in range(1, 11)), 3, 5, 6, 7, 10, 12, 24, 48})
FEW_CASES = 100
"""A user's kernel with fewer has time for each shape with a second set of values."""

LARGEST_FITTED = 2**21
TELLING_SIZE = 3000


def _rounded(axes: int, multiple: int) -> Reshape:
    return lambda shape: (*shape[:-axes], *(round_up(n, multiple) for n in shape[-axes:]))


def _of_rank(rank: int) -> Reshape:
    def reshape(shape: Shape) -> Shape:
        shape = (1,) * (rank - len(shape)) + shape
        folded = len(shape) - rank + 1
        return (math.prod(shape[:folded]), *shape[folded:])

    return reshape


RESHAPES: list[Reshape] = [
    *map(_of_rank, (2, 1, 3, 4)),
    lambda shape: (*shape[:-2], *[min(max(shape[-2:]), 320)] * 2),
    *(_rounded(axes, multiple) for axes in (1, 2, 8) for multiple in MULTIPLES),
]


def dataset_rows(operator: Operator, options: Options, scope: Scope) -> list[Choices]:
    rows = operator.precommit_cases.rows(replace(scope, rounds=scope.rounds * ROUNDS[options.mode]))
    if options.mode == "nightly":
        rows += operator.nightly.rows(replace(scope, rounds=1))
    on_photo = [row for row in rows if (row.get("shape"), row.get("fill")) == (PHOTO_SHAPE, "photo")]
    pictures = {label(Path(each)): Path(each) for each in options.images}
    if len(pictures) < len({Path(each).resolve() for each in options.images}):
        raise UsageError("two pictures have the same file name, which is all that a case's id shows of them")
    for path in pictures.values():
        rows += [row | {"shape": read_picture(path).shape, "fill": path} for row in on_photo]
    return rows


def _fits(contract: Contract, seed: int, choices: Choices) -> bool:
    try:
        return contract.admits(Case(contract.operator, choices, seed, contract.pins).call)
    except InvalidArgument:
        return False


def _fitted(contract: Contract, seed: int, rows: list[Choices]) -> list[Choices]:
    if shapes := contract.kernel.shapes:
        rows = [row | {"shape": tuple(shapes[index % len(shapes)])} for index, row in enumerate(rows)]
    return _Fitter(partial(_fits, contract, seed)).fit(rows)


def select_workloads(contract: Contract, options: Options) -> list[Case]:
    """The benchmark's cases. A kernel that fits none of them is timed on its largest test cases."""
    workloads, scope = contract.operator.benchmark_cases, contract.scope()
    rows = workloads.rows(scope) or workloads.rows(Scope(pins={**scope.keep, **scope.pins}))
    if contract.narrows:
        rows = _fitted(contract, options.seed, rows)
    distinct = {case_id(row): row for row in rows}.values()
    cases = [Case(contract.operator, row, options.seed, contract.pins) for row in distinct]
    return (
        cases or sorted(select_cases(contract, options)[0], key=lambda case: case.call.first_input.size)[-3:]
    )


def select_cases(contract: Contract, options: Options) -> tuple[list[Case], int]:
    """The kernel's cases, and how many of the operator's lie outside its contract."""
    operator = contract.operator

    def case(choices: Choices) -> Case:
        return Case(operator, choices, options.seed, contract.pins)

    if options.case:
        known = dataset_rows(operator, replace(options, mode="nightly"), contract.scope())
        chosen = parse_case_id(options.case, known + operator.benchmark_cases.rows(contract.scope()))
        return [case(chosen)] if _fits(contract, options.seed, chosen) else [], 0

    rows, left_out = dataset_rows(operator, options, contract.scope()), 0
    if contract.narrows:
        if not contract.kernel.backend and 0 < len(rows) < FEW_CASES:
            rows = dataset_rows(operator, options, contract.scope(rounds=2))
        rows = _fitted(contract, options.seed, rows)
        left_out = sum(not _admitted(contract, row) for row in dataset_rows(operator, options, Scope()))
    distinct = {case_id(row): row for row in rows}.values()
    return [case(row) for row in sorted(distinct, key=_obscurity)], left_out


def _admitted(contract: Contract, row: Choices) -> bool:
    if any(name in row and row[name] not in kept for name, kept in contract.scope().keep.items()):
        return False
    try:
        return contract.admits(Case(contract.operator, row).call)
    except InvalidArgument:
        return False


def _obscurity(row: Choices) -> float:
    """Middling cases go first: they are quick, and roomy enough for a failure to show its pattern."""
    return abs(math.log(max(1, math.prod(row.get("shape", ()))) / TELLING_SIZE))


class _Fitter:
    """Bends rows to a test that it can only call: first their shape, then their other choices."""

    def __init__(self, fits: Callable[[Choices], bool]) -> None:
        self.fits = fits
        self.useful: list[Reshape] = []

    def fit(self, rows: list[Choices]) -> list[Choices]:
        fitted: list[Choices] = []
        unfit: list[Choices] = []
        for row in rows:
            if found := self._reshaped(row, search=len(unfit) < 30 or not fitted):
                fitted.append(found)
            else:
                unfit.append(row)
        donors = fitted.copy()
        for index, row in enumerate(unfit if donors else []):
            donor = donors[index % len(donors)]
            if donor.keys() == row.keys() and "shape" in row:
                fitted.append(self._towards(self._reshaped(donor | {"shape": row["shape"]}) or donor, row))
        return fitted

    def _reshaped(self, row: Choices, search: bool = False) -> Choices | None:
        if self.fits(row):
            return row
        for reshape in self._candidates(search) if "shape" in row else ():
            shape = reshape(tuple(row["shape"]))
            if (
                shape != row["shape"]
                and math.prod(shape) <= LARGEST_FITTED
                and self.fits(row | {"shape": shape})
            ):
                if reshape not in self.useful:
                    self.useful.append(reshape)
                return row | {"shape": shape}
        return None

    def _candidates(self, search: bool) -> Iterator[Reshape]:
        yield from self.useful.copy()
        if search:
            yield from RESHAPES

    def _towards(self, fitting: Choices, row: Choices) -> Choices:
        """`fitting` with as many of the row's own choices as still fit."""
        for name, value in row.items():
            if name != "shape" and fitting[name] != value and self.fits(fitting | {name: value}):
                fitting = fitting | {name: value}
        return fitting
