"""The geometry of the report's plots, which the page's template draws as SVG."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reports.outcome import Record

LEFT, TOP, RIGHT, BOTTOM = 46, 10, 12, 34
"""The margins around a plot's frame."""

COLOURS = 6

NEAR_ONE = 8
"""Inputs within so many binades of 1 get room; the others are squeezed."""

INPUT_TICKS = (-1e30, -10, -0.1, 0, 0.1, 10, 1e30)

Point = tuple[float, float]


class Series(NamedTuple):
    name: str
    colour: int
    dots: dict[str, str]
    """Paths, each with what hovering over it says."""


@dataclass
class Plot:
    """Takes points in the units of its axes, which are logarithms."""

    title: str
    x_label: str
    y_label: str
    x_range: Point
    y_range: Point
    width: int = 320
    height: int = 190
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    limit: str = ""
    limit_name: str = "limit"

    @property
    def frame(self) -> tuple[int, int, int, int]:
        return LEFT, TOP, self.width - RIGHT, self.height - BOTTOM

    def x(self, value: float) -> float:
        return round(LEFT + _fraction(value, self.x_range) * (self.width - LEFT - RIGHT), 1)

    def y(self, value: float) -> float:
        return round(self.height - BOTTOM - _fraction(value, self.y_range) * (self.height - TOP - BOTTOM), 1)

    def line(self, points: Iterable[Point]) -> str:
        return "M" + "L".join(f"{self.x(x):g} {self.y(y):g}" for x, y in points)

    def dot(self, point: Point) -> str:
        return f"{self.line([point])}h0"


def _fraction(value: float, span: Point) -> float:
    return min(1, max(0, (value - span[0]) / (span[1] - span[0])))


def _log(value: float) -> float:
    return math.log10(max(value, 1e-30))


def _decades(logarithms: Iterable[float]) -> Point:
    values = list(logarithms)
    low = math.floor(min(values))
    return low, max(low + 1, math.ceil(max(values)))


def _decade_ticks(span: Point) -> list[tuple[float, str]]:
    low, high = map(int, span)
    powers = range(low, high + 1, math.ceil((high - low) / 6))
    return [(power, f"{10.0**power:g}" if -2 <= power <= 4 else f"1e{power}") for power in powers]


def _signed_position(value: float) -> float:
    """Grows with the value over the whole range of floats, and is 0 at 0."""
    if value == 0:
        return 0.0
    binade = max(-150, math.log2(abs(value)))
    near = max(-NEAR_ONE, min(NEAR_ONE, binade))
    return math.copysign(NEAR_ONE + near + (binade - near + 150) / 50, value)


def _source(record: Record) -> tuple[str, str]:
    return record["implementation"], record.get("device", "")


def _legend(records: Iterable[Record]) -> dict[tuple[str, str], tuple[str, int]]:
    """A name and a colour for each source. The device is named where a kernel has several."""
    sources = list(dict.fromkeys(map(_source, records)))
    devices = Counter(name for name, _ in sources)
    return {
        (name, device): (f"{name} on {device}" if devices[name] > 1 else name, number % COLOURS)
        for number, (name, device) in enumerate(sources)
    }


def error_plots(cases: Iterable[Record]) -> Iterator[Plot]:
    """For each function and type: the worst error in each range of inputs, and the limit there."""
    with_curves = [each for each in cases if each.get("curve")]
    legend = _legend(with_curves)
    worst: defaultdict[str, defaultdict[tuple[str, str], dict[int, list[float]]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for record in with_curves:
        title = " ".join(filter(None, map(record.get, ("operator", "function", "data_type"))))
        bins = worst[title][_source(record)]
        for point in record["curve"]:
            key = round(2 * _signed_position(point[0]))
            bins[key] = max(bins.get(key, point), point, key=lambda each: each[1] / max(each[2], 1e-30))
    for title, series in sorted(worst.items()):
        points = sorted(point for bins in series.values() for point in bins.values())
        reach = max(abs(_signed_position(x)) for x in [10, *(each[0] for each in points)]) + 0.5
        low, high = _decades([-1, *(_log(max(*each[1:], 0.1)) + 0.05 for each in points)])
        plot = Plot(title, "input", "ULP", (-reach if points[0][0] < 0 else 0, reach), (low, high))
        marks = [(_signed_position(x), f"{x:g}".replace("e+", "e")) for x in INPUT_TICKS]
        plot.x_ticks = [mark for mark in marks if plot.x_range[0] <= mark[0] <= reach]
        plot.y_ticks = _decade_ticks(plot.y_range)
        plot.limit = plot.line((_signed_position(x), _log(limit)) for x, _, limit in points)
        for source, bins in series.items():
            path = "".join(plot.dot((_signed_position(x), _log(y))) for x, y, _ in bins.values())
            plot.series.append(Series(*legend[source], {path: ""}))
        yield plot


def _scatter(
    title: str, labels: tuple[str, str], points: list[tuple[Record, Point]], limit: list[Point]
) -> Plot:
    x_range = _decades(x for _, (x, _) in points)
    y_range = _decades([*(y for _, (_, y) in points), *(y + 0.05 for _, y in limit)])
    plot = Plot(title, *labels, x_range, y_range, 480, 280, _decade_ticks(x_range), _decade_ticks(y_range))
    for source, (name, colour) in _legend(record for record, _ in points).items():
        dots = {plot.dot(at): f"{x['operator']} {x['case']}" for x, at in points if _source(x) == source}
        plot.series.append(Series(name, colour, dots))
    return plot


def speed_plots(machine: Record, timed: Sequence[Record]) -> Iterator[Plot]:
    """The roofline, of the operators that count their arithmetic; and all kernels beside a copy."""
    peak, bandwidth = (_log(machine[name] / 1e9) for name in ("peak", "bandwidth"))
    timed = [each for each in timed if each["bytes"] > 0]
    rates = [
        (x, (_log(x["operations"] / x["bytes"]), _log(x["operations"] / x["seconds"] / 1e9)))
        for x in timed
        if x.get("operations")
    ]
    if rates:
        plot = _scatter(
            f"Roofline of {machine['hardware']}", ("operations a byte", "GOP/s"), rates, [(0, peak)]
        )
        low, high = plot.x_range
        ridge = min(high, max(low, peak - bandwidth))
        plot.limit = plot.line((x, min(peak, bandwidth + x)) for x in (low, ridge, high))
        plot.limit_name = "memory bandwidth and float32 peak"
        yield plot
    if timed:
        copies = sorted({(_log(x["bytes"]), _log(x["bytes"] / 1e9) - _log(x["copy_seconds"])) for x in timed})
        moved = [(x, (_log(x["bytes"]), _log(x["bytes"] / x["seconds"] / 1e9))) for x in timed]
        plot = _scatter(f"Throughput on {machine['hardware']}", ("bytes moved", "GB/s"), moved, copies)
        plot.limit, plot.limit_name = plot.line(copies), "a copy of as many bytes"
        yield plot


def picture_path(rows: Sequence[str], mark: str) -> str:
    """The cells of a failure's picture that hold `mark`, as runs along each row."""
    runs = ((y, run) for y, row in enumerate(rows) for run in re.finditer(f"{re.escape(mark)}+", row))
    return "".join(f"M{run.start()} {y}h{len(run[0])}v1H{run.start()}z" for y, run in runs)
