"""The fixed linear filters, and those that order a neighbourhood."""

import ctypes
from typing import Any

import numpy as np

from implementations.masks import BOX_FUNCTIONS
from implementations.weights import SMOOTHING, gradient_weights
from kernelvet.bench.peer import CUPY, NPP, OPENCV, Adapted, Timed, on_host, peer
from validation.call import Call
from validation.tensor import Array

NPP_MASK_SIZES = {3: 200, 5: 201}
NPP_L1_NORM = 1
RANKING = (*BOX_FUNCTIONS, "nonlinear_filter")


def _replicates(call: Call) -> bool:
    return call.border != "constant" and call.src.ndim == 2


def _function_and_mask(call: Call, *mask: Any) -> tuple[str, Array]:
    if mask:
        return call.function, on_host(*mask)
    return BOX_FUNCTIONS[call.operator], np.full((3, 3), 255, np.uint8)


@peer(OPENCV, *SMOOTHING, differs="rounds to the nearest")
def opencv_smoothing(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if not _replicates(call):
        return None
    size = (len(SMOOTHING[call.operator]),) * 2
    if call.operator == "box3x3":
        return lambda: cv2.blur(src, size, out, borderType=cv2.BORDER_REPLICATE)
    return lambda: cv2.GaussianBlur(src, size, 0, out, borderType=cv2.BORDER_REPLICATE)


@peer(NPP, *SMOOTHING)
def npp_smoothing(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if not _replicates(call):
        return None
    matrix = np.outer(SMOOTHING[call.operator], SMOOTHING[call.operator])
    window = npp.size(matrix), npp.Pair(len(matrix) // 2, len(matrix) // 2)
    weights = npp.array(matrix, np.int32), *window, int(matrix.sum())
    return npp.bind("nppif", "nppiFilterBorder_8u_C1R", *npp.bordered(src, out), *weights, npp.REPLICATE)


@peer(NPP, *SMOOTHING, variant="fixed", differs="has weights and rounding of its own")
def npp_fixed_smoothing(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if not _replicates(call):
        return None
    if call.operator == "box3x3":
        name, window = "Box", [npp.Pair(3, 3), npp.Pair(1, 1)]
    else:
        name, window = "Gauss", [NPP_MASK_SIZES[len(SMOOTHING[call.operator])]]
    return npp.bind(
        "nppif", f"nppiFilter{name}Border_8u_C1R", *npp.bordered(src, out), *window, npp.REPLICATE
    )


@peer(OPENCV, "sobel", "scharr")
def opencv_gradients(cv2: Any, call: Call, src: Array, *, out: tuple[Array, Array]) -> Adapted:
    if not _replicates(call):
        return None
    how = {"ksize": call.params.get("size", cv2.FILTER_SCHARR), "borderType": cv2.BORDER_REPLICATE}
    # It has no int32 output; float32 holds the sums of size 7 exactly.
    depth, (gx, gy) = (
        (cv2.CV_16S, out) if out[0].dtype == np.int16 else (cv2.CV_32F, [x.view("f4") for x in out])
    )
    return Timed(
        lambda: (cv2.Sobel(src, depth, 1, 0, gx, **how), cv2.Sobel(src, depth, 0, 1, gy, **how)),
        lambda both: tuple(each.astype(out[0].dtype) for each in both),
    )


@peer(OPENCV, "sobel", variant="spatialGradient")
def opencv_both_gradients(cv2: Any, call: Call, src: Array, *, out: tuple[Array, Array]) -> Adapted:
    if not _replicates(call) or call.size != 3:
        return None
    return lambda: cv2.spatialGradient(src, *out, 3, cv2.BORDER_REPLICATE)


@peer(NPP, "sobel", "scharr", differs="has signs of its own")
def npp_gradients(npp: Any, call: Call, src: Any, *, out: tuple[Any, Any]) -> Adapted:
    size = call.params.get("size", 3)
    if not _replicates(call) or size not in NPP_MASK_SIZES:
        return None
    *images, region = npp.bordered(src, out[0])
    no_polar_form = None, 0, None, 0
    arguments = *images, *npp.image(out[1]), *no_polar_form, region, NPP_MASK_SIZES[size], NPP_L1_NORM
    name = f"nppiGradientVector{call.operator.title()}Border_8u16s_C1R"
    return npp.bind("nppif", name, *arguments, npp.REPLICATE)


@peer(CUPY, "sobel")
def cupy_gradients(cupy: Any, call: Call, src: Any, *, out: tuple[Any, Any]) -> Adapted:
    """For the size that NPP lacks."""
    from cupyx.scipy import ndimage

    if not _replicates(call) or call.size in NPP_MASK_SIZES:
        return None
    matrix = cupy.asarray(np.outer(*gradient_weights("sobel", call.size)), np.float32)
    pairs = (matrix, out[0]), (matrix.T.copy(), out[1])
    return lambda: tuple(ndimage.correlate(src, weights, dst, "nearest") for weights, dst in pairs)


@peer(OPENCV, *RANKING)
def opencv_ranking(cv2: Any, call: Call, src: Array, *given: Array, out: Array) -> Adapted:
    function, mask = _function_and_mask(call, *given)
    if not _replicates(call):
        return None
    if function == "median":
        return (lambda: cv2.medianBlur(src, len(mask), out)) if mask.all() else None
    extreme = cv2.erode if function == "min" else cv2.dilate
    return lambda: extreme(src, mask, out, borderType=cv2.BORDER_REPLICATE)


@peer(NPP, *RANKING)
def npp_ranking(npp: Any, call: Call, src: Any, *given: Any, out: Any) -> Adapted:
    function, mask = _function_and_mask(call, *given)
    if not _replicates(call) or (function == "median" and not mask.all()):
        return None
    images, window = npp.bordered(src, out), (npp.size(mask), npp.Pair(len(mask) // 2, len(mask) // 2))
    if function == "median":
        needed = ctypes.c_size_t()
        sizes = npp.size(src), npp.size(mask), ctypes.byref(needed), npp.REPLICATE
        npp.bind("nppif", "nppiFilterMedianBorderGetBufferSize_8u_C1R", *sizes)()
        scratch = npp.array(np.zeros(needed.value + 1), np.uint8)
        return npp.bind("nppif", "nppiFilterMedianBorder_8u_C1R", *images, *window, scratch, npp.REPLICATE)
    name = "nppiErode" if function == "min" else "nppiDilate"
    if not given:
        return npp.bind("nppim", f"{name}3x3Border_8u_C1R", *images, npp.REPLICATE)
    return npp.bind(
        "nppim", f"{name}Border_8u_C1R", *images, npp.array(mask, np.uint8), *window, npp.REPLICATE
    )


KEEPS_TIES = "keeps every pixel that equals the greatest around it"


@peer(OPENCV, "non_maxima_suppression", differs=KEEPS_TIES)
def opencv_suppression(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if not _replicates(call):
        return None
    is_greatest, box = np.empty(src.shape, np.uint8), np.ones((3, 3), np.uint8)

    def run() -> None:
        cv2.compare(src, cv2.dilate(src, box, out), cv2.CMP_GE, is_greatest)
        if src.dtype == np.uint8:
            cv2.bitwise_and(src, is_greatest, out)
        else:
            out.fill(0)
            cv2.copyTo(src, is_greatest, out)

    return run


@peer(CUPY, "non_maxima_suppression", differs=KEEPS_TIES)
def cupy_suppression(cupy: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    from cupyx.scipy import ndimage

    if not _replicates(call):
        return None
    keep = cupy.ElementwiseKernel("T x, T greatest", "T y", "y = x >= greatest ? x : 0", "keep_greatest")
    return lambda: keep(src, ndimage.maximum_filter(src, 3, output=out, mode="nearest"), out)
