import numpy as np

from validation.reference.neighbourhood import correlate
from validation.reference.quantization import saturate
from validation.tensor import Array


def convolution(
    src: Array, matrix: Array, scale: int, border: str, border_value: int, out_dtype: str
) -> Array:
    """Correlates uint8 images with an int16 `matrix` whose sides are each 3, 5, 7 or 9.

    `dst = saturate(trunc(sum / s))`, where `s` is `scale`, or if that is 0, the absolute value of the
    matrix's sum (1 if that is 0 too). The matrix is not flipped, and the division goes toward zero.
    """
    divisor = scale or max(1, abs(int(matrix.sum())))
    total = correlate(src, matrix, border, border_value)
    return saturate(np.sign(total) * (np.abs(total) // divisor), out_dtype)
