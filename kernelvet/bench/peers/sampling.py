"""scale, the warps, remap and gaussian_pyramid."""

import ctypes
import itertools
from typing import Any

import numpy as np

from kernelvet.bench.peer import NPP, OPENCV, Adapted, on_host, peer
from validation.call import Call
from validation.tensor import Array

ROUNDS = "rounds where we truncate"
NPP_INTERPOLATION = {"nearest": 1, "bilinear": 2, "area": 8}


class _Rectangle(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int) for name in ("x", "y", "width", "height"))


def _whole(image: Any) -> _Rectangle:
    return _Rectangle(0, 0, *image.shape[::-1])


def _opencv_interpolation(cv2: Any, call: Call) -> int:
    return {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}[
        call.interpolation
    ]


def _opencv_border(cv2: Any, call: Call) -> dict[str, Any]:
    mode = cv2.BORDER_REPLICATE if call.border == "replicate" else cv2.BORDER_CONSTANT
    return {"borderMode": mode, "borderValue": call.border_value}


def _half_pixel(call: Call) -> float:
    """The peers take the nearest pixel, which is our floor half a pixel further back."""
    return 0.5 * (call.interpolation == "nearest")


def _shifted_matrix(call: Call, matrix: Any) -> Array:
    shifted = on_host(matrix).astype(float)
    shifted[:2] -= _half_pixel(call) * (shifted[2] if len(shifted) == 3 else np.array([0, 0, 1]))
    return shifted


@peer(OPENCV, "scale", differs=f"{ROUNDS}, and places `nearest` as `top_left` does")
def resize(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if src.ndim != 2 or call.sampling != "center":
        return None
    size, interpolation = out.shape[::-1], _opencv_interpolation(cv2, call)
    return lambda: cv2.resize(src, size, out, interpolation=interpolation)


@peer(NPP, "scale", differs=ROUNDS)
def npp_resize(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if src.ndim != 2 or call.sampling != "center":
        return None
    name = f"nppiResize_{ {'uint8': '8u', 'int16': '16s', 'float32': '32f'}[call.data_type] }_C1R"
    images = (part for each in (src, out) for part in (*npp.image(each), npp.size(each), _whole(each)))
    return npp.bind("nppig", name, *images, NPP_INTERPOLATION[call.interpolation])


@peer(OPENCV, "warp_affine", "warp_perspective", differs=ROUNDS)
def warp(cv2: Any, call: Call, src: Array, matrix: Array, *, out: Array) -> Adapted:
    if src.ndim != 2:
        return None
    function, shifted = (
        cv2.warpAffine if len(matrix) == 2 else cv2.warpPerspective,
        _shifted_matrix(call, matrix),
    )
    how = {"flags": _opencv_interpolation(cv2, call) | cv2.WARP_INVERSE_MAP, **_opencv_border(cv2, call)}
    return lambda: function(src, shifted, out.shape[::-1], out, **how)


@peer(NPP, "warp_affine", "warp_perspective", differs=f"{ROUNDS}, and leaves the border's pixels unwritten")
def npp_warp(npp: Any, call: Call, src: Any, matrix: Any, *, out: Any) -> Adapted:
    if src.ndim != 2 or call.border == "replicate":
        return None
    out.fill(call.border_value)
    name = f"nppiWarp{'Affine' if len(matrix) == 2 else 'Perspective'}Back_8u_C1R"
    shifted = _shifted_matrix(call, matrix)
    coefficients = (ctypes.c_double * shifted.size)(*shifted.flat)
    images = src, npp.size(src), npp.image(src)[1], _whole(src), *npp.image(out), _whole(out)
    return npp.bind("nppig", name, *images, coefficients, NPP_INTERPOLATION[call.interpolation])


@peer(OPENCV, "remap", differs=ROUNDS)
def remap(cv2: Any, call: Call, src: Array, *maps: Array, out: Array) -> Adapted:
    if src.ndim != 2:
        return None
    shifted, interpolation = [each - _half_pixel(call) for each in maps], _opencv_interpolation(cv2, call)
    border = _opencv_border(cv2, call)
    return lambda: cv2.remap(src, *shifted, interpolation, out, **border)


@peer(NPP, "remap", differs=f"{ROUNDS}, and leaves the border's pixels unwritten")
def npp_remap(npp: Any, call: Call, src: Any, *maps: Any, out: Any) -> Adapted:
    if src.ndim != 2 or call.border == "replicate":
        return None
    out.fill(call.border_value)
    shifted = (part for each in maps for part in npp.image(each - _half_pixel(call)))
    images = src, npp.size(src), npp.image(src)[1], _whole(src), *shifted, *npp.image(out), npp.size(out)
    return npp.bind("nppig", "nppiRemap_8u_C1R", *images, NPP_INTERPOLATION[call.interpolation])


def _levels(out: Any) -> tuple[Any, ...]:
    return out if isinstance(out, tuple) else (out,)


@peer(OPENCV, "gaussian_pyramid", differs=f"{ROUNDS}, and always keeps the even indices")
def pyramid(cv2: Any, call: Call, src: Array, *, out: Any) -> Adapted:
    if call.border == "constant":
        return None

    def run() -> None:
        np.copyto(_levels(out)[0], src)
        for large, small in itertools.pairwise(_levels(out)):
            cv2.pyrDown(large, small, borderType=cv2.BORDER_REPLICATE)

    return run


@peer(NPP, "gaussian_pyramid", differs=f"{ROUNDS}, and always keeps the even indices")
def npp_pyramid(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.border == "constant":
        return None
    weights, name = (
        npp.array(np.array([1, 4, 6, 4, 1]) / 16, np.float32),
        "nppiFilterGaussPyramidLayerDownBorder_8u_C1R",
    )
    steps = [
        npp.bind("nppidei", "nppiCopy_8u_C1R", *npp.image(src), *npp.image(_levels(out)[0]), npp.size(src))
    ]
    for large, small in itertools.pairwise(_levels(out)):
        steps.append(npp.bind("nppif", name, *npp.bordered(large, small), 2.0, 5, weights, npp.REPLICATE))
    return lambda: [step() for step in steps][-1]
