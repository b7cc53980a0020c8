"""Pictures for feature detectors, each with the contrast against which thresholds are set."""

from typing import Any

import numpy as np
from numpy.random import Generator

from validation.case import Input
from validation.datasets.fills import Fill, blocks
from validation.tensor import Array, Shape, TensorInfo


def _rough_blocks(rng: Generator, info: TensorInfo) -> Array:
    """Straight edges and corners, with enough noise to break their ties."""
    return blocks(rng, info) * 0.9 + rng.integers(0, 24, info.shape)


def _tiles(rng: Generator, info: TensorInfo) -> Array:
    """One patch over and over, so that distant features tie exactly."""
    patch = rng.integers(0, 256, rng.integers(4, 9, 2))
    return patch[np.arange(info.rows) % len(patch)][:, np.arange(info.cols) % patch.shape[1]]


def _spots(rng: Generator, info: TensorInfo) -> Array:
    """Dots and squares of 2x2 on a flat ground, so that neighbouring features tie exactly."""
    coarse = rng.choice([60, 0, 255], (info.rows // 2 + 1, info.cols // 2 + 1), p=[0.94, 0.02, 0.04])
    squares = coarse[np.arange(info.rows) // 2][:, np.arange(info.cols) // 2]
    return np.where(rng.random(info.shape) < 0.01, 200, squares)


def _snake(rng: Generator, info: TensorInfo) -> Array:
    """A faint band that winds through the whole picture and is bright at one end only."""
    y, x = np.ogrid[: info.rows, : info.cols]
    across = (y % 16 >= 8) & (y % 16 < 15) & (x >= 8) & (x < info.cols - 8)
    turn = np.where((y - 8) // 16 % 2, x - 8, info.cols - 9 - x)
    band = (across | ((turn >= 0) & (turn < 7) & (y >= 8))) * 1.0
    for axis in (0, 1):  # An ideal step has no edge.
        band = (np.roll(band, 1, axis) + band + np.roll(band, -1, axis) * 0.7) / 2.7
    return (band * (40 + 200 * np.exp(-(x + y) / 25)))[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]


_MADE: dict[str, Fill] = {"rough_blocks": _rough_blocks, "tiles": _tiles, "spots": _spots, "snake": _snake}
_CONTRAST = {
    "uniform": 160,
    "extremes": 255,
    "dark": 2,
    "blocks": 120,
    "rough_blocks": 120,
    "tiles": 160,
    "spots": 120,
}

SCENES = [*_CONTRAST, "photo"]


def scene(shape: Shape, fill: Any) -> tuple[Input, int]:
    """The input, and the grey levels of a strong step in it."""
    return Input(shape, "uint8", _MADE.get(fill, fill)), _CONTRAST.get(fill, 40)
