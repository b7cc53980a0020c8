"""Operators that scale each element by statistics of its channel, lane or neighbourhood."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from validation.reference.activation import fused
from validation.reference.pooling import over_ranges
from validation.tensor import Array

REGION_AXES = {"cross_map": "C", "in_map_1d": "W", "in_map_2d": "HW"}


def axes_in(layout: str, letters: str) -> tuple[int, ...]:
    return tuple(map(layout.index, letters))


def per_channel(values: Array | None, layout: str, default: float = 0.0) -> Array:
    shape = [-1 if letter == "C" else 1 for letter in layout]
    return np.reshape(default if values is None else values, shape)


def batch_normalization(
    src: Array,
    mean: Array,
    var: Array,
    beta: Array | None,
    gamma: Array | None,
    epsilon: float,
    layout: str,
    activation: Mapping[str, Any] | None,
) -> Array:
    """`gamma * (x - mean) / sqrt(var + epsilon) + beta`, and then the fused `activation`, if any.

    `src` has 4 axes, and the other inputs hold one value for each channel. `beta` comes before `gamma`;
    when absent they are 0 and 1.
    """
    standard = (src - per_channel(mean, layout)) / np.sqrt(per_channel(var, layout) + epsilon)
    return fused(per_channel(gamma, layout, 1.0) * standard + per_channel(beta, layout), activation)


def moments(src: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """The mean and the variance."""
    count = np.prod([src.shape[axis] for axis in axes])
    mean = src.sum(axes, keepdims=True) / count
    return mean, np.square(src - mean).sum(axes, keepdims=True) / count


def _standardized(src: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    mean, variance = moments(src, axes)
    return (src - mean) / np.sqrt(variance + epsilon)


def instance_normalization(src: Array, gamma: float, beta: float, epsilon: float, layout: str) -> Array:
    """`gamma * (x - mu) / sqrt(v + epsilon) + beta` over each H x W plane of a tensor of 4 axes.

    `mu = mean(x)` and `v = mean((x - mu)^2)`. With `epsilon` 0, a constant plane is 0/0: the result is NaN,
    but kernels are not held to it, nor checked where the squares would leave float32's range.
    """
    return gamma * _standardized(src, axes_in(layout, "HW"), epsilon) + beta


def mean_stddev_normalization(src: Array, epsilon: float) -> Array:
    """`(x - mu) / sqrt(v + epsilon)` along the last of 1 or 2 axes.

    `mu = mean(x)` and `v = mean((x - mu)^2)`. With `epsilon` 0, a constant row is 0/0: the result is NaN,
    but kernels are not held to it, nor checked where the squares would leave float32's range.
    """
    return _standardized(src, (-1,), epsilon)


def l2_normalize(src: Array, axis: int, epsilon: float) -> Array:
    """`x / sqrt(max(sum(x^2), epsilon))` along `axis`. A NaN makes its whole lane NaN.

    Kernels may work in float32, and are not checked where the squares would leave its range.
    """
    return src / np.sqrt(np.maximum(np.square(src).sum(axis, keepdims=True), epsilon))


def neighbouring_squares(src: Array, region: str, size: int, layout: str) -> Array:
    sums = np.square(src)
    for axis in axes_in(layout, REGION_AXES[region]):
        centres = np.arange(src.shape[axis])
        sums = over_ranges(np.add, sums, axis, centres - size // 2, centres + size // 2 + 1)
    return sums


def response_factor(region: str, size: int, alpha: float, scaled: bool) -> float:
    return alpha / size ** len(REGION_AXES[region]) if scaled else alpha


def local_response_normalization(
    src: Array, region: str, size: int, alpha: float, beta: float, kappa: float, scaled: bool, layout: str
) -> Array:
    """`x / (kappa + k * S)^beta` on a tensor of 4 axes, where `S` sums `x^2` over a window around `x`.

    The window's `size` is odd, and the edges cut it off. It runs along C (`cross_map`), along W
    (`in_map_1d`), or along H and W (`in_map_2d`). `k` is `alpha`, which `scaled` divides by the number of
    elements in an uncut window.
    Kernels may work in float32, and are not checked where the squares or the power would leave its range.
    """
    squares = neighbouring_squares(src, region, size, layout)
    return src / (kappa + response_factor(region, size, alpha, scaled) * squares) ** beta
