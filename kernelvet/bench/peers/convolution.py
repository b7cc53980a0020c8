from typing import Any

import numpy as np

from kernelvet.bench.peer import CUPY, NPP, OPENCV, Adapted, on_host, peer
from validation.call import Call
from validation.tensor import Array


def _divisor(call: Call, matrix: Any) -> int:
    return call.scale or max(1, abs(int(on_host(matrix).sum())))


def _opencv_border(cv2: Any, call: Call) -> int | None:
    """Its filters extend an image with no constant but 0."""
    if call.src.ndim != 2 or (call.border == "constant" and call.border_value):
        return None
    return cv2.BORDER_CONSTANT if call.border == "constant" else cv2.BORDER_REPLICATE


def _depth(cv2: Any, out: Array) -> int:
    return cv2.CV_8U if out.dtype == np.uint8 else cv2.CV_16S


@peer(OPENCV, "convolution", variant="filter2D")
def filter_2d(cv2: Any, call: Call, src: Array, matrix: Array, *, out: Array) -> Adapted:
    if (border := _opencv_border(cv2, call)) is None:
        return None
    weights, depth = (matrix / _divisor(call, matrix)).astype(np.float32), _depth(cv2, out)
    return lambda: cv2.filter2D(src, depth, weights, out, borderType=border)


@peer(OPENCV, "convolution", variant="sepFilter2D")
def separable_filter(cv2: Any, call: Call, src: Array, matrix: Array, *, out: Array) -> Adapted:
    if (border := _opencv_border(cv2, call)) is None or np.linalg.matrix_rank(matrix) != 1:
        return None
    y, x = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
    row, column = matrix[y] / matrix[y, x], matrix[:, x] / _divisor(call, matrix)
    row, column, depth = row.astype(np.float32), column.astype(np.float32), _depth(cv2, out)
    return lambda: cv2.sepFilter2D(src, depth, row, column, out, borderType=border)


@peer(NPP, "convolution")
def npp_filter(npp: Any, call: Call, src: Any, matrix: Any, *, out: Any) -> Adapted:
    if call.border == "constant" or call.out_dtype != "uint8" or src.ndim != 2:
        return None
    rows, cols = matrix.shape
    weights = npp.array(matrix[::-1, ::-1], np.int32), npp.size(matrix), npp.Pair(cols // 2, rows // 2)
    arguments = *npp.bordered(src, out), *weights, _divisor(call, matrix), npp.REPLICATE
    return npp.bind("nppif", "nppiFilterBorder_8u_C1R", *arguments)


@peer(CUPY, "convolution")
def cupy_correlate(cupy: Any, call: Call, src: Any, matrix: Any, *, out: Any) -> Adapted:
    from cupyx.scipy import ndimage

    weights = (
        (matrix / _divisor(call, matrix)).astype(np.float32).reshape((1,) * (src.ndim - 2) + matrix.shape)
    )
    mode = "constant" if call.border == "constant" else "nearest"
    return lambda: ndimage.correlate(src, weights, out, mode, call.border_value)
