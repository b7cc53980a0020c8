from collections.abc import Sequence

import numpy as np

from validation.tensor import Array


def window_scores(
    descriptor: Array, weights: Array, span: Sequence[int] | Array, step: Sequence[int] | Array
) -> Array:
    """The score of every window of `span` blocks that moves by `step` blocks."""
    windows = np.lib.stride_tricks.sliding_window_view(descriptor, tuple(span), axis=(0, 1))
    model = weights[:-1].reshape(*span, -1)
    return np.einsum("yxnij,ijn->yx", windows[:: step[0], :: step[1]], model) + weights[-1]


def hog_detector(
    descriptor: Array,
    weights: Array,
    window_size: Sequence[int],
    block_size: Sequence[int],
    block_stride: Sequence[int],
    window_stride: Sequence[int],
    threshold: float,
    max_detections: int,
) -> tuple[Array, Array]:
    """Slides a linear classifier over the float32 `[BY, BX, N]` output of `hog_descriptor`.

    Sizes are in pixels. A window spans `(window_size - block_size) / block_stride + 1` blocks and moves by
    `window_stride / block_stride`; both must be whole. Its score is the dot product of its blocks, in
    raster order, with `weights[:-1]`, plus the bias `weights[-1]`. The first `max_detections` windows with
    `score > threshold` are listed in raster order: int32 `boxes` as `(y, x, height, width)`, and `scores`.
    """
    span = np.subtract(window_size, block_size) // block_stride + 1
    scores = window_scores(descriptor, weights, span, np.floor_divide(window_stride, block_stride))
    found = np.argwhere(scores > threshold)[:max_detections]
    return np.hstack([found * window_stride, np.broadcast_to(window_size, found.shape)]), scores[
        tuple(found.T)
    ]
