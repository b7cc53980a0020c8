"""Datasets that compose: `*` is the product, `+` joins, `zipped` pairs off, and `mix` samples."""

import itertools
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from validation.errors import UsageError
from validation.signature import keywords_for

Choices = dict[str, Any]
"""One case: a value for each axis."""


@dataclass(frozen=True)
class Scope:
    """How a dataset is narrowed for one kernel and tier.

    Narrowing comes before sampling, so a kernel of one function and one type still meets every shape.
    """

    keep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """An axis of this name keeps only these of its values."""
    pins: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """An axis of this name takes these values instead of its own."""
    rounds: int = 1
    """How many times a `mix` is dealt."""


EVERYTHING = Scope()


class Dataset:
    def __init__(self, rows: Callable[[Scope], Iterable[Choices]]) -> None:
        self._rows = rows

    def rows(self, scope: Scope = EVERYTHING) -> list[Choices]:
        return list(self._rows(scope))

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(lambda scope: self.rows(scope) + other.rows(scope))

    def __mul__(self, other: "Dataset") -> "Dataset":
        return Dataset(lambda scope: map(_merged, itertools.product(self.rows(scope), other.rows(scope))))

    def where(self, keep: Callable[..., object]) -> "Dataset":
        """The rows that `keep` accepts; it gets the choices that it names."""
        return Dataset(lambda scope: (row for row in self.rows(scope) if keep(**keywords_for(keep, row))))

    def first(self, count: int) -> "Dataset":
        """The first rows that are left after narrowing: a few costly cases that suit every kernel."""
        return Dataset(lambda scope: self.rows(scope)[: count * scope.rounds])


EMPTY = Dataset(lambda scope: [])


def _merged(parts: Iterable[Choices]) -> Choices:
    return {name: value for part in parts for name, value in part.items()}


def axes(**values: Iterable[Any]) -> Dataset:
    """The product of the named axes. Values are plain data, since they make up a case's id."""
    listed = {name: list(each) for name, each in values.items()}

    def narrowed(name: str, scope: Scope) -> Sequence[Any]:
        if name in scope.keep:
            return [each for each in listed[name] if each in scope.keep[name]]
        return scope.pins.get(name, listed[name])

    def rows(scope: Scope) -> Iterable[Choices]:
        for row in itertools.product(*(narrowed(name, scope) for name in listed)):
            yield dict(zip(listed, row, strict=True))

    return Dataset(rows)


def zipped(**values: Iterable[Any]) -> Dataset:
    """The first values of the named axes together, then the second, and so on."""
    columns = [list(each) for each in values.values()]
    if len(set(map(len, columns))) > 1:
        raise UsageError(f"the zipped axes {', '.join(values)} must have the same length")
    return table(list(values), zip(*columns, strict=True))


def table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Dataset:
    """Rows written out, for values that belong together."""
    return joined(axes(**{name: [value] for name, value in zip(names, row, strict=True)}) for row in rows)


def joined(datasets: Iterable[Dataset]) -> Dataset:
    parts = list(datasets)
    return Dataset(lambda scope: (row for part in parts for row in part.rows(scope)))


def mix(*datasets: Dataset, **values: Iterable[Any]) -> Dataset:
    """Every row of each dataset and every value of each named axis, combined at random.

    It is as long as its longest part. The deal is fixed, so ids are the same in every run.
    """
    parts = [*datasets, *(axes(**{name: each}) for name, each in values.items())]

    def rows(scope: Scope) -> Iterable[Choices]:
        columns = [part.rows(replace(scope, rounds=1)) for part in parts]
        if not all(columns):
            return []
        length = max(map(len, columns)) * scope.rounds
        return map(_merged, zip(*(_dealt(column, length) for column in columns), strict=True))

    return Dataset(rows)


def _dealt(column: list[Choices], length: int) -> list[Choices]:
    # Only random() itself is promised to repeat in every Python version; shuffle() is not.
    dealer = random.Random(" ".join(column[0]))
    dealt: list[Choices] = []
    while len(dealt) < length:
        dealt += sorted(column, key=lambda row: dealer.random())
    return dealt[:length]
