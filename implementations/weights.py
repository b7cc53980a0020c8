"""The weights of the fixed linear filters, for both backends."""

Weights = tuple[int, ...]

SMOOTHING: dict[str, Weights] = {
    "box3x3": (1, 1, 1),
    "gaussian3x3": (1, 2, 1),
    "gaussian5x5": (1, 4, 6, 4, 1),
}

_GRADIENTS: dict[tuple[str, int], tuple[Weights, Weights]] = {
    ("sobel", 3): ((1, 2, 1), (-1, 0, 1)),
    ("sobel", 5): ((1, 4, 6, 4, 1), (-1, -2, 0, 2, 1)),
    ("sobel", 7): ((1, 6, 15, 20, 15, 6, 1), (-1, -4, -5, 0, 5, 4, 1)),
    ("scharr", 3): ((3, 10, 3), (-1, 0, 1)),
}


def gradient_weights(operator: str, size: int = 3) -> tuple[Weights, Weights]:
    """Those that smooth, and those that differentiate."""
    return _GRADIENTS[operator, size]
