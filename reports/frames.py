"""Results as pandas DataFrames."""

from collections.abc import Callable

import pandas as pd

from reports.outcome import Record
from reports.results import Results
from reports.speed import fastest_peer, ratio, share_of_limit
from validation.errors import UsageError, unknown

KEY = ["operator", "implementation", "case"]

CASE_COLUMNS = [
    *KEY, "status", "data_type", "function", "device", "host", "run", "elements", "error", "limit", "unit",
    "worst_input", "largest_error", "largest_error_input", "tolerance", "tolerance_reason", "seconds",
    "kernel_seconds", "reason",
]  # fmt: skip
BENCH_COLUMNS = [
    *KEY, "data_type", "device", "hardware", "run", "clock", "seconds", "least", "spread", "samples", "bytes",
    "operations", "copy_seconds", "limit_seconds", "build_seconds", "transfer_seconds", "run_seconds",
    "compute_seconds",
]  # fmt: skip
PEER_COLUMNS = [
    *KEY, "device", "run", "name", "seconds", "least", "spread", "ratio", "within", "error", "limit", "unit",
    "differs", "skipped",
]  # fmt: skip
MUTANT_COLUMNS = ["operator", "implementation", "run", "mutant", "file", "line", "before", "after", "outcome"]


def case_frame(results: Results) -> pd.DataFrame:
    """An infinite error, which JSON holds as null, is infinite here; NaN means that nothing was compared."""
    records = results["case"]
    cases = pd.DataFrame(records, columns=CASE_COLUMNS)
    numbers = [
        "elements",
        "error",
        "limit",
        "worst_input",
        "largest_error",
        "largest_error_input",
        "seconds",
        "kernel_seconds",
    ]
    cases[numbers] = cases[numbers].astype(float)
    cases["error"] = cases["error"].mask(cases["error"].isna() & cases["limit"].notna(), float("inf"))
    for name in ("cause", "message", "command"):
        cases[name] = [each["failure"].get(name) if "failure" in each else None for each in records]
    return cases


def bench_frame(results: Results) -> pd.DataFrame:
    records = results["bench"]
    return pd.DataFrame(records, columns=BENCH_COLUMNS).assign(
        share_of_limit=[share_of_limit(each) for each in records],
        fastest_peer=[(fastest_peer(each) or {}).get("name") for each in records],
        ratio=pd.Series([ratio(each) for each in records], dtype=float),
        accurate_ratio=pd.Series([ratio(each, accurate=True) for each in records], dtype=float),
    )


def peer_frame(results: Results) -> pd.DataFrame:
    def row(record: Record, peer: Record) -> Record:
        compared = {"ratio": peer["seconds"] / record["seconds"]} if "seconds" in peer else {}
        return {name: record[name] for name in [*KEY, "device", "run"]} | {**peer, **compared}

    return pd.DataFrame([row(x, peer) for x in results["bench"] for peer in x["peers"]], columns=PEER_COLUMNS)


FRAMES: dict[str, Callable[[Results], pd.DataFrame]] = {
    "case": case_frame,
    "bench": bench_frame,
    "peer": peer_frame,
    "mutant": lambda results: pd.DataFrame(results["mutant"], columns=MUTANT_COLUMNS),
}


def frame(results: Results, kind: str) -> pd.DataFrame:
    if kind not in FRAMES:
        raise UsageError(unknown("kind of results", kind, FRAMES))
    table = FRAMES[kind](results)
    table.attrs = {"verdict": results.verdict, "problems": results.problems}
    return table
