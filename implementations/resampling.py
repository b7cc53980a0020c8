"""The tables with which both backends resize an axis. They depend on shapes alone, and are exact."""

import math
from typing import NamedTuple

import numpy as np

from validation.call import Call
from validation.resampling import Axis, averages, axes_of
from validation.tensor import Array


class Taps(NamedTuple):
    """For each output index. The arrays repeat their last entry up to a whole number of vectors."""

    first: Array
    """The int32 index of its first tap, which may be -1."""
    weights: Array
    """Float32: a row of whole numbers for each tap of `area`, or the share of `bilinear`'s second tap."""


class Resampling(NamedTuple):
    method: str
    """`nearest`, `bilinear`, `area`, or `halve` for the mean of each 2x2 of uint8."""
    rows: Taps
    cols: Taps
    factor: float
    """`trunc((sum + 1/2) * factor)` is the result of `area`."""


def _taps(axis: Axis, method: str, multiple: int) -> Taps:
    if method == "area":
        n, m = (each // math.gcd(axis.n, axis.m) for each in (axis.n, axis.m))
        starts = np.arange(axis.m) * n
        first = starts // m
        count = ((starts + n - 1) // m - first).max() + 1
        weights = np.diff(np.clip((first + np.arange(count + 1)[:, None]) * m, starts, starts + n), axis=0)
    else:
        positions, unit = axis.positions(method)
        first, weights = positions // unit, positions[None] % unit / unit
    padded = np.minimum(np.arange(axis.m + -axis.m % multiple), axis.m - 1)
    return Taps(first[padded].astype(np.int32), weights[:, padded].astype(np.float32, order="C"))


def resampling_of(call: Call, multiple: int) -> Resampling:
    axes = axes_of(call)
    method = "area" if averages(call) else call.interpolation.replace("area", "nearest")
    rows, cols = (_taps(axis, method, multiple) for axis in axes)
    if call.data_type == "uint8" and all(axis.n == 2 * axis.m for axis in axes):
        method = "halve" if method == "area" or (method, call.sampling) == ("bilinear", "center") else method
    total = math.prod(axis.n // math.gcd(axis.n, axis.m) for axis in axes)
    # Where the sum can round, the factor leans upwards, so that a flat image does not darken.
    return Resampling(method, rows, cols, (1 + 2.0**-21 * (total > 2**13)) / total)
