"""The report's tables: grouped with pandas, then packed for the page's script to sort, filter and page."""

import base64
import gzip
import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reports.frames import KEY, MUTANT_COLUMNS, bench_frame
from reports.outcome import Record
from reports.results import Results
from reports.speed import APART, Mean, duration, mean_ratios, peer_error

LONGEST_TEXT = 400
INFINITE = 1e300
"""Stands for infinity in JSON."""


class Column(NamedTuple):
    """`style` says how page.js shows it. A facet gets a menu of its values."""

    name: str
    title: str
    style: str = "text"
    facet: bool = False


OPERATOR, KERNEL = Column("operator", "Operator", facet=True), Column("implementation", "Kernel", facet=True)
DEVICE, TYPE = Column("device", "Device", "device", facet=True), Column("data_type", "Type", facet=True)
ERROR = [Column("error", "Error", "number"), Column("limit", "Limit", "number"), Column("unit", "Unit")]
RATIO = Column("ratio", "Ratio", "ratio")

COLUMNS = {
    "accuracy": [
        OPERATOR, Column("function", "Function"), TYPE, KERNEL, DEVICE, *ERROR,
        Column("used", "Of limit", "used"), Column("worst_input", "At input", "input"),
        Column("largest_error", "Largest", "number"), Column("cases", "Cases", "count"),
        Column("tolerance", "Limit in force, and why", "explained"),
    ],
    "means": [
        OPERATOR, TYPE, KERNEL, DEVICE, Column("workloads", "Workloads", "count"), RATIO,
        Column("lowest", "Lowest", "times"), Column("accurate_ratio", "To accurate peers", "times"),
        Column("share", "Of limit", "share"),
    ],
    "workloads": [
        OPERATOR, Column("case", "Workload", "id"), KERNEL, DEVICE, Column("seconds", "Median", "seconds"),
        Column("spread", "Spread", "percent"), RATIO, Column("share_of_limit", "Of limit", "share"),
        Column("peers", "Peers and their errors", "lines"), Column("apart", "Timed apart", "lines"),
    ],
    "mutants": [
        Column("outcome", "Outcome", "status", facet=True), OPERATOR, KERNEL,
        Column("file", "File", facet=True), Column("line", "Line", "count"),
        Column("before", "Before", "code"), Column("after", "After", "code"),
        Column("reason", "Why", "prose"),
    ],
    "cases": [
        Column("status", "Status", "status", facet=True), OPERATOR, KERNEL, DEVICE, TYPE,
        Column("case", "Case", "id"), *ERROR, Column("kernel_seconds", "Call", "seconds"),
        Column("seconds", "In all", "seconds"), Column("note", "Cause", "cause"),
        Column("host", "Host", facet=True), Column("anchor", "", "hidden"),
    ],
}  # fmt: skip

STATUS_ORDER = ["crashed", "failed", "survived", "skipped", "equivalent", "uncompiled", "caught", "passed"]


def _worst_first(table: pd.DataFrame, status: str) -> pd.DataFrame:
    return table.sort_values(status, key=lambda column: column.map(STATUS_ORDER.index), kind="stable")


def accuracy(cases: pd.DataFrame) -> pd.DataFrame:
    """For each kernel, variant and row of the tolerance table, the case that comes nearest to its limit."""
    judged = cases[cases["limit"].notna()]
    used = (judged["error"] / judged["limit"]).where(judged["error"] > 0, 0.0)
    judged = judged.assign(used=used).sort_values("used", ascending=False, kind="stable")
    keys = ["operator", "function", "data_type", "implementation", "device", "tolerance", "tolerance_reason"]
    groups = judged.groupby(keys, dropna=False, sort=False)
    totals = {
        "cases": groups["case"].transform("size"),
        "largest_error": groups["largest_error"].transform("max"),
    }
    worst = judged.assign(**totals).loc[groups.head(1).index]
    words = worst[["tolerance", "tolerance_reason"]].astype(object).fillna("")
    return worst.assign(tolerance=["\n".join(each) for each in words.itertuples(index=False)])


def _peer_line(peer: Record) -> str:
    if "skipped" in peer:
        return f"{peer['name']}: skipped"
    if "differs" in peer:
        return f"{peer['name']}: {duration(peer['seconds'])}, another definition"
    fault = "" if peer["within"] else " ✗"
    return f"{peer['name']}: {duration(peer['seconds'])}, {peer_error(peer)}{fault}"


def _workloads(results: Results) -> pd.DataFrame:
    ordered = (sorted(x["peers"], key=lambda peer: peer.get("seconds", INFINITE)) for x in results["bench"])
    return bench_frame(results).assign(
        peers=["\n".join(map(_peer_line, peers)) for peers in ordered],
        apart=[
            "\n".join(f"{title}: {duration(each[key])}" for key, title in APART.items() if key in each)
            for each in results["bench"]
        ],
    )


def report_tables(
    results: Results, cases: pd.DataFrame, anchors: Mapping[tuple[str, str, str], str]
) -> dict[str, pd.DataFrame]:
    """Those that have rows. `anchors` leads from a kernel and a cause to that failure on the page."""
    failed = cases[cases["cause"].notna()]
    links = [anchors.get(key) for key in zip(*(failed[name] for name in [*KEY[:2], "cause"]), strict=True)]
    note = cases["cause"].where(cases["cause"].notna(), cases["reason"])
    tables = {
        "accuracy": accuracy(cases),
        "cases": _worst_first(
            cases.assign(note=note, anchor=pd.Series(links, failed.index, object)), "status"
        ),
    }
    if results["bench"]:
        tables["means"] = pd.DataFrame(mean_ratios(results["bench"]), columns=Mean._fields)
        tables["workloads"] = _workloads(results)
    if results["mutant"]:
        mutants = pd.DataFrame(results["mutant"], columns=[*MUTANT_COLUMNS, "reason"])
        tables["mutants"] = _worst_first(mutants, "outcome")
    return {name: table for name, table in tables.items() if len(table)}


def _packed_column(column: Column, values: pd.Series) -> dict[str, Any]:
    """Numbers as they are; text as sorted labels, and each row's position among them."""
    if pd.api.types.is_numeric_dtype(values):
        numbers = np.clip(values.to_numpy(float), -INFINITE, INFINITE)
        return column._asdict() | {"values": [None if math.isnan(x) else x for x in numbers.tolist()]}
    codes, labels = pd.factorize(values.fillna(""), sort=True)
    shortened = [
        each if len(each) <= LONGEST_TEXT else f"{each[:LONGEST_TEXT]}..." for each in labels.tolist()
    ]
    return column._asdict() | {"values": codes.tolist(), "labels": shortened}


def packed(tables: Mapping[str, pd.DataFrame]) -> str:
    """JSON, gzip, base64: small, and nothing in it can end the element that holds it."""
    data = {
        name: [
            _packed_column(each, table[each.name]) for each in COLUMNS[name] if table[each.name].notna().any()
        ]
        for name, table in tables.items()
    }
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()
