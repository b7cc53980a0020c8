"""derivative, magnitude, phase and hog_descriptor."""

from typing import Any

import numpy as np

from kernelvet.bench.peer import CUPY, NPP, NUMPY, OPENCV, Adapted, Timed, peer
from validation.call import Call
from validation.tensor import Array

ON_FLOATS = "takes and gives float32; the conversions are not timed"


@peer(OPENCV, "derivative")
def sobel_of_size_one(cv2: Any, call: Call, src: Array, *, out: tuple[Array, Array]) -> Adapted:
    if call.border == "constant" or src.ndim != 2:
        return None
    how = {"ksize": 1, "borderType": cv2.BORDER_REPLICATE}
    return lambda: (
        cv2.Sobel(src, cv2.CV_16S, 1, 0, out[0], **how),
        cv2.Sobel(src, cv2.CV_16S, 0, 1, out[1], **how),
    )


@peer(NPP, "derivative")
def npp_differences(npp: Any, call: Call, src: Any, *, out: tuple[Any, Any]) -> Adapted:
    if call.border == "constant" or src.ndim != 2:
        return None
    weights, name = npp.array([1, 0, -1], np.float32), "nppiFilterBorder32f_8u16s_C1R"
    windows = (npp.Pair(3, 1), npp.Pair(1, 0)), (npp.Pair(1, 3), npp.Pair(0, 1))
    along_x, along_y = (
        npp.bind("nppif", name, *npp.bordered(src, dst), weights, *window, npp.REPLICATE)
        for dst, window in zip(out, windows, strict=True)
    )
    return lambda: along_x() or along_y()


@peer(OPENCV, "magnitude", differs=ON_FLOATS)
def opencv_magnitude(cv2: Any, call: Call, gx: Array, gy: Array, *, out: Array) -> Adapted:
    if call.norm != "l2":
        return None
    x, y, length = (each.astype(np.float32) for each in (gx, gy, out))
    limit = np.iinfo(out.dtype).max
    return Timed(
        lambda: cv2.magnitude(x, y, length), lambda real: real.round().clip(0, limit).astype(out.dtype)
    )


@peer(OPENCV, "magnitude")
def opencv_absolute_sum(cv2: Any, call: Call, gx: Array, gy: Array, *, out: Array) -> Adapted:
    if call.norm != "l1":
        return None
    other = np.empty_like(out)
    return lambda: cv2.add(cv2.absdiff(gx, 0, out), cv2.absdiff(gy, 0, other), out)


@peer(OPENCV, "phase", differs=f"is good to 0.3 degrees, and {ON_FLOATS}")
def opencv_phase(cv2: Any, call: Call, gx: Array, gy: Array, *, out: Array) -> Adapted:
    x, y, angle = (each.astype(np.float32) for each in (gx, gy, out))

    def in_steps(degrees: Array) -> Array:
        steps = (degrees / 360 * 256).round() % 256 if call.phase_type == "signed" else degrees % 180
        return steps.astype(np.uint8)

    return Timed(lambda: cv2.phase(x, y, angle, angleInDegrees=True), in_steps)


@peer(NUMPY, "phase")
def numpy_phase(numpy: Any, call: Call, gx: Array, gy: Array, *, out: Array) -> Adapted:
    angle, signed = np.empty(out.shape, np.float32), call.phase_type == "signed"

    def run() -> None:
        np.multiply(np.arctan2(gy, gx, out=angle), (128 if signed else 180) / np.pi, out=angle)
        np.add(angle, 256.5 if signed else (angle < 0) * np.float32(180), out=angle)
        np.copyto(out, angle.astype(np.int16), casting="unsafe")

    return run


@peer(CUPY, "magnitude", "phase")
def cupy_polar(cupy: Any, call: Call, gx: Any, gy: Any, *, out: Any) -> Adapted:
    largest, turns = np.iinfo(out.dtype).max, "float t = atan2f(y, x) / 3.14159265f; z = (int)"
    formula = {
        "l1": f"z = fminf(fabsf(x) + fabsf(y), {largest})",
        "l2": f"z = fminf(rintf(hypotf(x, y)), {largest})",
        "signed": f"{turns}(128 * t + 256.5f)",
        "unsigned": f"{turns}(180 * (t + (t < 0)))",
    }[call.params.get("norm") or call.phase_type]
    kernel = cupy.ElementwiseKernel("T gx, T gy", "U z", f"float x = gx, y = gy; {formula}", "polar")
    return lambda: kernel(gx, gy, out)


@peer(
    OPENCV, "hog_descriptor", differs="weights and interpolates the votes of a block; timed at equal geometry"
)
def opencv_hog(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    """One window over the whole image, which computes each block once."""
    window = (np.subtract(out.shape[:2], 1) * call.block_stride + call.block_size).tolist()
    sizes = (tuple(each[::-1]) for each in (window, call.block_size, call.block_stride, call.cell_size))
    signed = call.phase_type == "signed"
    hog = cv2.HOGDescriptor(*sizes, call.num_bins, 1, -1, 0, call.l2_hyst_threshold, False, 64, signed)
    covered = src[: window[0], : window[1]]
    return lambda: hog.compute(covered)
