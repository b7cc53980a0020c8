"""What follows from bench records: ratios to peers, shares of the limit, and their means.

`statistic` is "seconds" for medians or "least" for minima.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reports.outcome import Record

APART = {
    "run_seconds": "op.run",
    "compute_seconds": "compute",
    "transfer_seconds": "transfer",
    "build_seconds": "build",
}
"""The times beside the kernel's own, and their titles."""


def duration(seconds: float) -> str:
    scale, unit = next(
        (each for each in ((1, "s"), (1e-3, "ms")) if seconds >= 0.9995 * each[0]), (1e-6, "us")
    )
    value = seconds / scale
    return f"{value:.{(value < 99.95) + (value < 9.995)}f} {unit}"


def peer_error(peer: Record) -> str:
    if "error" not in peer:
        return "other results"
    if peer["error"] is None:
        return "NaN or infinity"
    error, unit = peer["error"], peer.get("unit", "")
    number = f"{error:,.0f}" if 100 <= error < 1e6 else f"{error:.3g}"
    return f"{number} {unit.removesuffix('s') if error == 1 else unit}"


def fastest_peer(record: Record, statistic: str = "seconds", accurate: bool = False) -> Record | None:
    """With `accurate`, of those that meet the tolerance."""
    timed = (each for each in record["peers"] if "seconds" in each and (each["within"] or not accurate))
    return min(timed, key=lambda each: each[statistic], default=None)


def ratio(record: Record, statistic: str = "seconds", accurate: bool = False) -> float | None:
    """Above 1 where the kernel is ahead."""
    peer = fastest_peer(record, statistic, accurate)
    return peer[statistic] / record[statistic] if peer else None


def share_of_limit(record: Record, statistic: str = "seconds") -> float:
    return record["limit_seconds"] / record[statistic]


def geometric_mean(values: Iterable[float | None]) -> float | None:
    logarithms = [math.log(each) for each in values if each]
    return math.exp(math.fsum(logarithms) / len(logarithms)) if logarithms else None


class Mean(NamedTuple):
    operator: str
    implementation: str
    device: str
    data_type: str
    workloads: int
    ratio: float | None
    lowest: float | None
    accurate_ratio: float | None
    share: float


def mean_ratios(records: Iterable[Record], statistic: str = "seconds") -> Iterator[Mean]:
    """For each kernel, device and data type."""
    groups: defaultdict[tuple[str, str, str, str], list[Record]] = defaultdict(list)
    for each in records:
        groups[each["operator"], each["implementation"], each["device"], each["data_type"]].append(each)
    for key, group in sorted(groups.items()):
        ratios = [ratio(each, statistic) for each in group]
        yield Mean(
            *key,
            len(group),
            geometric_mean(ratios),
            min(filter(None, ratios), default=None),
            geometric_mean(ratio(each, statistic, accurate=True) for each in group),
            geometric_mean(share_of_limit(each, statistic) for each in group) or 0.0,
        )
