"""Image operators that map each pixel on its own."""

import numpy as np

from validation.reference.quantization import saturate
from validation.tensor import Array


def threshold(src: Array, threshold: int, type: str, upper: int, true_value: int, false_value: int) -> Array:
    """`true_value` where the pixel passes a test, and `false_value` elsewhere.

    The `binary` test is `src > threshold`; the `range` test is `threshold <= src <= upper`.
    """
    passes = src > threshold if type == "binary" else (threshold <= src) & (src <= upper)
    return np.where(passes, np.uint8(true_value), np.uint8(false_value))


def absolute_difference(a: Array, b: Array) -> Array:
    """`|a - b|`, saturated, for two images of one type."""
    return saturate(np.abs(a.astype(np.int32) - b), a.dtype)


def table_lookup(src: Array, table: Array, offset: int) -> Array:
    """`table[src + offset]`, from a 1-D table of the image's type. An index outside the table is invalid.

    `offset` is 0 for uint8. A full int16 table has 65536 entries and the offset 32768.
    """
    return table[src.astype(np.int64) + offset]
