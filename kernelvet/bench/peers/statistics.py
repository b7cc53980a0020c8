"""histogram, equalize_histogram, integral_image, mean_stddev and min_max_location."""

import ctypes
from typing import Any

import numpy as np

from kernelvet.bench.peer import NPP, OPENCV, Adapted, Timed, on_host, peer
from validation.call import Call
from validation.tensor import Array

NPP_TYPES = {"uint8": "8u", "int16": "16s", "float32": "32f"}
ONE_PLACE = "finds one place of each extreme, not all"


def _npp_scratch(npp: Any, name: str, *arguments: Any) -> Any:
    needed = ctypes.c_size_t()
    npp.bind("nppist", name, *arguments, ctypes.byref(needed))()
    return npp.array(np.zeros(needed.value + 1), np.uint8)


def _as_outputs(call: Call, values: Any) -> tuple[Array, ...]:
    pairs = zip(values, call.outputs.values(), strict=True)
    return tuple(np.array(on_host(value), info.dtype).reshape(info.shape) for value, info in pairs)


@peer(OPENCV, "histogram")
def opencv_histogram(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    bins, ends = [call.num_bins], [call.offset, call.offset + call.range]
    return Timed(
        lambda: cv2.calcHist([src], [0], None, bins, ends), lambda counts: _as_outputs(call, [counts])
    )


@peer(NPP, "histogram")
def npp_histogram(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    levels = call.num_bins + 1, call.offset, call.offset + call.range
    scratch = _npp_scratch(npp, "nppiHistogramEvenGetBufferSize_8u_C1R", npp.size(src), levels[0])
    return npp.bind(
        "nppist", "nppiHistogramEven_8u_C1R", *npp.image(src), npp.size(src), out, *levels, scratch
    )


@peer(OPENCV, "equalize_histogram")
def opencv_equalize(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    return lambda: cv2.equalizeHist(src, out)


@peer(NPP, "equalize_histogram", differs="only counts and looks up: the table is not timed")
def npp_equalize(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    counts = npp.array(np.zeros(256), np.uint32)
    scratch = _npp_scratch(npp, "nppiHistogramEvenGetBufferSize_8u_C1R", npp.size(src), 257)
    count = npp.bind(
        "nppist", "nppiHistogramEven_8u_C1R", *npp.image(src), npp.size(src), counts, 257, 0, 256, scratch
    )
    count()
    above = np.maximum(counts.get().cumsum(dtype=np.int64) - int(counts[src.min()]), 0)
    table = npp.array(np.floor(255 * above / max(above[-1], 1) + 0.5), np.uint8)
    look_up = npp.bind(
        "nppicc", "nppiLUTPalette_8u_C1R", *npp.image(src), *npp.image(out), npp.size(src), table, 8
    )
    return lambda: count() or look_up()


@peer(OPENCV, "integral_image")
def opencv_integral(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if src.ndim != 2:
        return None
    sums = np.empty(np.add(src.shape, 1), np.int32)
    return Timed(lambda: cv2.integral(src, sums, cv2.CV_32S), lambda _: sums[1:, 1:].astype(np.uint32))


@peer(NPP, "integral_image")
def npp_integral(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if src.ndim != 2:
        return None
    sums = npp.array(np.zeros(np.add(src.shape, 1)), np.uint32)
    run = npp.bind("nppist", "nppiIntegral_8u32s_C1R", *npp.image(src), *npp.image(sums), npp.size(src), 0)
    return Timed(run, lambda _: sums[1:, 1:])


@peer(OPENCV, "mean_stddev")
def opencv_moments(cv2: Any, call: Call, src: Array, *, out: Any) -> Adapted:
    return Timed(lambda: cv2.meanStdDev(src), lambda both: _as_outputs(call, both))


@peer(NPP, "mean_stddev")
def npp_moments(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    kind, both = NPP_TYPES[call.data_type], [npp.array([0], np.float64) for _ in range(2)]
    scratch = _npp_scratch(npp, f"nppiMeanStdDevGetBufferHostSize_{kind}_C1R", npp.size(src))
    run = npp.bind("nppist", f"nppiMean_StdDev_{kind}_C1R", *npp.image(src), npp.size(src), scratch, *both)
    return Timed(run, lambda _: _as_outputs(call, both))


@peer(OPENCV, "min_max_location", differs=ONE_PLACE)
def opencv_extremes(cv2: Any, call: Call, src: Array, *, out: Any) -> Adapted:
    def arranged(found: Any) -> tuple[Array, ...]:
        return _as_outputs(call, [*found[:2], *(place[::-1] for place in found[2:])])

    return Timed(lambda: cv2.minMaxLoc(src), arranged)


@peer(NPP, "min_max_location", differs=ONE_PLACE)
def npp_extremes(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.data_type == "int16":
        return None
    kind = NPP_TYPES[call.data_type]
    values, places = (
        [npp.array(zeros, dtype) for _ in range(2)] for zeros, dtype in (([0], src.dtype), ([0, 0], np.int32))
    )
    scratch = _npp_scratch(npp, f"nppiMinMaxIndxGetBufferHostSize_{kind}_C1R", npp.size(src))
    run = npp.bind(
        "nppist", f"nppiMinMaxIndx_{kind}_C1R", *npp.image(src), npp.size(src), *values, *places, scratch
    )
    return Timed(run, lambda _: _as_outputs(call, [*values, *(place[::-1] for place in places)]))
