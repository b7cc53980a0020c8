"""threshold, absolute_difference, table_lookup and color_convert."""

import ctypes
from typing import Any

import numpy as np

from kernelvet.bench.peer import CUPY, NPP, OPENCV, Adapted, Timed, peer
from validation.call import Call
from validation.tensor import Array

NPP_GREATER = 4


@peer(OPENCV, "threshold")
def opencv_threshold(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if call.type != "binary" or call.false_value:
        return None
    threshold, true_value = call.threshold, call.true_value
    return lambda: cv2.threshold(src, threshold, true_value, cv2.THRESH_BINARY, out)[1]


@peer(NPP, "threshold")
def npp_threshold(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if (call.type, call.true_value, call.false_value) != ("binary", 255, 0):
        return None
    arguments = *npp.image(src), call.threshold, *npp.image(out), npp.size(src), NPP_GREATER
    return npp.bind("nppitc", "nppiCompareC_8u_C1R", *arguments)


@peer(OPENCV, "absolute_difference")
def opencv_difference(cv2: Any, call: Call, a: Array, b: Array, *, out: Array) -> Adapted:
    return lambda: cv2.absdiff(a, b, out)


@peer(NPP, "absolute_difference")
def npp_difference(npp: Any, call: Call, a: Any, b: Any, *, out: Any) -> Adapted:
    if call.data_type != "uint8":
        return None
    return npp.bind(
        "nppial", "nppiAbsDiff_8u_C1R", *npp.image(a), *npp.image(b), *npp.image(out), npp.size(a)
    )


@peer(CUPY, "absolute_difference")
def cupy_difference(cupy: Any, call: Call, a: Any, b: Any, *, out: Any) -> Adapted:
    kernel = cupy.ElementwiseKernel("T a, T b", "T z", "z = min(abs((int)a - (int)b), 32767)", "difference")
    return lambda: kernel(a, b, out)


@peer(OPENCV, "table_lookup")
def opencv_lookup(cv2: Any, call: Call, src: Array, table: Array, *, out: Array) -> Adapted:
    if table.size != 256**src.itemsize:
        return None
    unsigned, rotated = src.view(f"u{src.itemsize}"), np.roll(table, -call.offset)
    return lambda: cv2.LUT(unsigned, rotated, out)


@peer(NPP, "table_lookup")
def npp_lookup(npp: Any, call: Call, src: Any, table: Any, *, out: Any) -> Adapted:
    if call.data_type != "uint8" or table.size != 256:
        return None
    return npp.bind(
        "nppicc", "nppiLUTPalette_8u_C1R", *npp.image(src), *npp.image(out), npp.size(src), table, 8
    )


@peer(CUPY, "table_lookup")
def cupy_lookup(cupy: Any, call: Call, src: Any, table: Any, *, out: Any) -> Adapted:
    kernel = cupy.ElementwiseKernel("T x, raw T table", "T z", f"z = table[x + {call.offset}]", "look_up")
    return lambda: kernel(src, table, out)


@peer(
    OPENCV, "color_convert", differs="uses BT.601 of limited range, and takes the chroma of one pixel in four"
)
def opencv_colour(cv2: Any, call: Call, *planes: Array, out: Any) -> Adapted:
    """It keeps the planes in one array, and has no conversion to nv12: iyuv stands in."""
    height, width = call.y.shape
    if call.src_format == "rgb":
        packed = np.empty((height * 3 // 2, width), np.uint8)

        def unpacked(_: Array) -> tuple[Array, ...]:
            u, v = packed[height:].reshape(2, height // 2, width // 2)
            return (
                (packed[:height], u, v) if call.dst_format == "iyuv" else (packed[:height], np.dstack([u, v]))
            )

        return Timed(lambda: cv2.cvtColor(planes[0], cv2.COLOR_RGB2YUV_I420, packed), unpacked)
    packed = np.concatenate(planes, axis=None).reshape(-1, width)
    code = cv2.COLOR_YUV2RGB_NV12 if call.src_format == "nv12" else cv2.COLOR_YUV2RGB_I420
    return lambda: cv2.cvtColor(packed, code, out)


@peer(NPP, "color_convert", differs="has other coefficients and rounding")
def npp_colour(npp: Any, call: Call, *inputs: Any, out: Any) -> Adapted:
    from_rgb = call.src_format == "rgb"
    rgb, planes = (inputs[0], out) if from_rgb else (out, inputs)
    pointers = (ctypes.c_void_p * len(planes))(*(plane.data.ptr for plane in planes))
    steps = (ctypes.c_int * len(planes))(*(plane.strides[0] for plane in planes))
    packed, size = (rgb, rgb.strides[0]), npp.size(planes[0])
    rows = 0.2126, 0.7152, 0.0722, 0, -0.1146, -0.3854, 0.5, 128, 0.5, -0.4542, -0.0458, 128
    name, *arguments = {
        ("rgb", "iyuv"): ("RGBToYUV420_8u_C3P3R", *packed, pointers, steps, size),
        ("rgb", "nv12"): (
            "RGBToNV12_8u_ColorTwist32f_C3P2R",
            *packed,
            pointers,
            steps,
            size,
            (ctypes.c_float * 12)(*rows),
        ),
        ("iyuv", "rgb"): ("YUV420ToRGB_8u_P3C3R", pointers, steps, *packed, size),
        ("nv12", "rgb"): ("NV12ToRGB_709HDTV_8u_P2C3R", pointers, steps[0], *packed, size),
    }[call.src_format, call.dst_format]
    convert = npp.bind("nppicc", f"nppi{name}", *arguments)
    return Timed(convert, lambda _: planes if from_rgb else out)  # This also keeps the planes alive.
