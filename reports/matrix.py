"""The matrix of the report: operators by backend and device, with the outcome for each data type."""

from collections import Counter, defaultdict
from typing import NamedTuple

import pandas as pd

from reports.tables import STATUS_ORDER

SHARED_COLUMNS = {"reference": "reference", "cpu": "cpu", "cl": "cl", "validate": "invalid arguments"}
"""Implementations that span the catalogue, and their headings."""

USERS_COLUMN = "your kernels"


class Heading(NamedTuple):
    title: str
    device: str


class Chip(NamedTuple):
    data_type: str
    counts: Counter[str]

    @property
    def status(self) -> str:
        """The worst one, but a few skipped cases do not hide that the others passed."""
        if self.counts.keys() == {"passed", "skipped"}:
            return "partial"
        return min(self.counts, key=STATUS_ORDER.index)


class Matrix(NamedTuple):
    headings: list[Heading]
    rows: dict[str, dict[Heading, dict[str, list[Chip]]]]
    """By operator, heading and implementation."""


def with_devices(cases: pd.DataFrame) -> pd.DataFrame:
    """A skipped case names no device; it belongs with its kernel's other cases in the same place."""
    device = cases["device"].astype(object)
    for place in (["run", "host", "implementation"], ["run", "implementation"]):
        device = device.fillna(
            device.groupby([cases[each] for each in place], dropna=False).transform("first")
        )
    return cases.assign(device=device)


def matrix(cases: pd.DataFrame) -> Matrix:
    keys = cases[["operator", "implementation", "device", "data_type", "status"]].astype(object).fillna("")
    counts: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for (*key, status), count in keys.value_counts().sort_index().items():
        counts[tuple(key)][status] = count
    rows: dict[str, dict[Heading, dict[str, list[Chip]]]] = {}
    for (operator, implementation, device, data_type), statuses in counts.items():
        heading = Heading(SHARED_COLUMNS.get(implementation, USERS_COLUMN), device)
        chips = rows.setdefault(operator, {}).setdefault(heading, {}).setdefault(implementation, [])
        chips.append(Chip(data_type, statuses))
    order = [USERS_COLUMN, *SHARED_COLUMNS.values()]
    headings = {heading for row in rows.values() for heading in row}
    return Matrix(sorted(headings, key=lambda each: (order.index(each.title), each.device)), rows)
