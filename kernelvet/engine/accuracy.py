"""The figures on accuracy that a result record carries."""

import math
from typing import Any

import numpy as np

from validation.tensor import Array
from validation.truth import Truth
from validation.ulps import Ulps
from validation.verdict import Verdict

CURVE_FROM = 2**15
"""Cases of this many elements are dense enough to plot."""


def accuracy(truth: Truth, verdicts: list[Verdict]) -> dict[str, Any]:
    worst = verdicts[0]
    rule, output = worst.row.rule, truth.call.outputs[worst.output]
    error, limit = worst.error_and_limit
    in_ulps = isinstance(rule, Ulps) and output.dtype.kind == "f"
    if isinstance(rule, Ulps) and in_ulps and not error:
        limit = rule.half if output.dtype == np.float16 else rule.count
    figures: dict[str, Any] = {
        "elements": sum(each.compared for each in verdicts),
        "error": finite(error) if worst.objection is None else None,
        "limit": finite(limit) or 0.0,
        "unit": "ULP" if in_ulps else "steps",
        "tolerance": rule.describe(truth.call, worst.output),
        "tolerance_reason": worst.row.reason,
    }
    source = next(iter(truth.inputs.values()))
    if truth.operator.elementwise and in_ulps and worst.deviations and source is not None:
        inputs = source.reshape(-1)[worst.deviations.at]
        if (at := finite(float(inputs[worst.worst]), digits=9)) is not None:
            figures["worst_input"] = at
        if source.size >= CURVE_FROM and source.dtype.kind == "f":
            figures["curve"] = _curve(inputs, worst.deviations.error, worst.deviations.limit)
    return figures


def finite(value: float, digits: int = 6) -> float | None:
    """JSON has no infinity or NaN."""
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None


def _curve(inputs: Array, error: Array, limit: Array) -> list[list[float | None]]:
    """The worst element of each sign and binade; binades far from 1 are taken eight at a time."""
    shown = np.flatnonzero(np.isfinite(inputs) & np.isfinite(error) & np.isfinite(limit) & (error > 0))
    exponent = np.frexp(inputs[shown])[1]
    bins = 2 * (np.where(np.abs(exponent) > 16, exponent // 8 * 8, exponent) + 160) + (inputs[shown] < 0)
    share = error[shown] / np.maximum(limit[shown], 1e-30)
    highest = np.zeros(640)
    np.maximum.at(highest, bins, share)
    tops = np.flatnonzero(share == highest[bins])
    chosen = shown[tops[np.unique(bins[tops], return_index=True)[1]]]
    chosen = chosen[np.argsort(inputs[chosen])]
    return [[finite(float(each[at]), 4) for each in (inputs, error, limit)] for at in chosen]
