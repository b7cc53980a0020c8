"""canny, fast_corners, harris_corners and hog_detector."""

import ctypes
from typing import Any

import numpy as np

from kernelvet.bench.peer import CUPY, NPP, NUMPY, OPENCV, Adapted, Timed, on_host, peer
from validation.call import Call
from validation.sliding import sliding_of
from validation.tensor import Array

TIES = "keeps one of two equal maxima"


def _listed(places: Any, strengths: Any) -> tuple[Array, Array]:
    """From OpenCV's `(x, y)`, or None where it finds nothing."""
    if places is None:
        places = strengths = ()
    return np.reshape(places, (-1, 2))[:, ::-1].astype(np.int32), np.ravel(strengths).astype(np.float32)


@peer(OPENCV, "canny", differs=f"{TIES}, and does not round the length")
def canny(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    return lambda: cv2.Canny(src, call.lower, call.upper, out, call.gradient_size, call.norm == "l2")


@peer(NPP, "canny", differs=TIES)
def npp_canny(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.gradient_size == 7 or call.border == "constant":
        return None
    needed = ctypes.c_int()
    npp.library("nppif").nppiFilterCannyBorderGetBufferSize(npp.size(src), ctypes.byref(needed))
    sobel, mask, norm = 0, {3: 200, 5: 201}[call.gradient_size], {"l1": 1, "l2": 2}[call.norm]
    limits = map(ctypes.c_short, (call.lower, call.upper))
    how = sobel, mask, *limits, norm, npp.REPLICATE, npp.array(np.zeros(needed.value, np.uint8), np.uint8)
    return npp.bind("nppif", "nppiFilterCannyBorder_8u_C1R", *npp.bordered(src, out), *how)


@peer(OPENCV, "fast_corners", differs="drops both of two equal maxima, and keeps those 3 from an edge")
def fast(cv2: Any, call: Call, src: Array, *, out: Any) -> Adapted:
    """Its time includes making a Python object of each corner, as any caller from Python must."""
    detector = cv2.FastFeatureDetector_create(call.threshold, call.nonmax_suppression)
    return Timed(
        lambda: detector.detect(src),
        lambda found: _listed([each.pt for each in found], [each.response or 1 for each in found]),
    )


@peer(OPENCV, "harris_corners", differs="mirrors the border, and leaves out the outermost pixels")
def good_features(cv2: Any, call: Call, src: Array, *, out: Any) -> Adapted:
    """It takes the threshold as a share of the strongest response, which is found off the clock."""
    strongest = cv2.cornerHarris(src, call.block_size, call.gradient_size, call.sensitivity).max()
    if call.threshold <= 0 or strongest <= 0:
        return None
    limits = 0, float(call.threshold / strongest), call.min_distance, None
    how = {"blockSize": call.block_size, "gradientSize": call.gradient_size, "k": call.sensitivity}
    return Timed(
        lambda: cv2.goodFeaturesToTrackWithQuality(src, *limits, useHarrisDetector=True, **how),
        lambda found: _listed(*found),
    )


@peer(NUMPY, "hog_detector")
@peer(CUPY, "hog_detector")
def matrix_product(xp: Any, call: Call, descriptor: Any, weights: Any, *, out: Any) -> Adapted:
    """OpenCV cannot score a given descriptor. One product scores every block at every place in a window."""
    span, step, grid = sliding_of(call)
    (height, width, depth), bias = descriptor.shape, float(on_host(weights)[-1])
    model, blocks = weights[:-1].reshape(-1, depth), descriptor.reshape(-1, depth).T
    products = xp.empty((len(model), height * width), np.float32)
    plane, row, cell = (products.itemsize * n for n in (height * width, width, 1))
    strides = span[1] * plane + row, plane + cell, step[0] * row, step[1] * cell
    terms = xp.lib.stride_tricks.as_strided(products, (*span, *grid), strides)

    def run() -> tuple[Any, Any]:
        xp.matmul(model, blocks, out=products)
        scores = (terms.sum(axis=(0, 1)) + bias).ravel()
        found = xp.flatnonzero(scores > call.threshold)[: call.max_detections]
        return found, scores[found]

    def as_boxes(results: tuple[Any, Any]) -> tuple[Any, Any]:
        corners = np.transpose(np.divmod(on_host(results[0]), grid[1])) * call.window_stride
        boxes = np.hstack([corners, np.broadcast_to(call.window_size, corners.shape)])
        return xp.asarray(boxes, np.int32), results[1]

    return Timed(run, as_boxes)
