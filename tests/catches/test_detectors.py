"""The cases of the feature detectors pass honest float32 kernels, and no faulty ones."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

import kernelvet as kv
from validation.reference.filters import SOBEL

F32 = np.float32
BEFORE = np.arange(9).reshape(3, 3) < 4


def mode_of(border):
    return "nearest" if border == "replicate" else "constant"


def gradients(src, size, border, value, scale=1):
    """With the scale in the weights, as OpenCV has it."""
    edge = {"mode": "edge"} if border == "replicate" else {"constant_values": value}
    padded, (height, width), found = np.pad(src, size // 2, **edge).astype(F32), src.shape, []
    for down, across in (SOBEL[size], SOBEL[size][::-1]):
        rows = sum(padded[i : i + height] * (weight * F32(scale)) for i, weight in enumerate(down))
        found.append(sum(rows[:, j : j + width] * weight for j, weight in enumerate(across)))
    return found


def inner(mask, margin):
    y, x = np.indices(mask.shape, sparse=True)
    return mask & (np.minimum(y, y[::-1]) >= margin) & (np.minimum(x, x[:, ::-1]) >= margin)


def peaks(scores, fault):
    before, after = (
        ndimage.maximum_filter(scores, footprint=each, mode="constant")
        for each in (BEFORE, BEFORE[::-1, ::-1])
    )
    if fault == "keeps_both_of_a_tie":
        return (scores >= before) & (scores >= after)
    return (scores > before if fault == "drops_both_of_a_tie" else scores >= before) & (scores > after)


def canny(fault):
    def kernel(src, *, lower, upper, gradient_size, norm, border, border_value):
        gx, gy = gradients(src, gradient_size, border, border_value)
        length = abs(gx) + abs(gy) if norm == "l1" else np.sqrt(gx * gx + gy * gy)
        length = {"unrounded": length, "saturates": length.round().clip(0, 32767)}.get(fault, length.round())
        sector = (
            np.floor(np.arctan2(gy, gx) * F32(4 / np.pi) + F32(0.51 if fault == "skewed_sectors" else 0.5))
            % 4
        )
        found = length >= lower if fault == "lower_inclusive" else length > lower
        for index, (i, j) in enumerate([(0, 1), (1, 1), (1, 0), (1, -1)]):
            pair = np.zeros((3, 3), bool)
            pair[1 + i, 1 + j] = pair[1 - i, 1 - j] = True
            rival = ndimage.maximum_filter(length, footprint=pair, mode=mode_of(border))
            found &= (sector != index) | (
                length >= rival if fault == "keeps_both_of_a_tie" else length > rival
            )
        found = inner(found, (gradient_size // 2 + 1) * (border == "undefined"))
        strong = found & (length >= upper if fault == "upper_inclusive" else length > upper)
        around = ndimage.generate_binary_structure(2, 1 if fault == "four_connected" else 2)
        return ndimage.binary_dilation(
            strong, around, 1000 if fault == "stops_early" else 0, found
        ) * np.uint8(255)

    return kernel


def fast(fault):
    ring = [(y, x) for y in range(-3, 4) for x in range(-3, 4) if 8 <= y * y + x * x <= 10]
    ring.sort(key=lambda at: np.arctan2(*at))

    def kernel(src, *, threshold, nonmax_suppression):
        d = np.array([np.roll(src, at, (0, 1)) for at in ring], np.int16) - src
        starts = range(8 if fault == "runs_do_not_wrap" else 16)
        runs = [d.take(range(start, start + 9), axis=0, mode="wrap") for start in starts]
        most = np.max([np.maximum(run.min(axis=0), -run.max(axis=0)) for run in runs], axis=0)
        scores = corners = inner(most >= threshold if fault == "inclusive" else most > threshold, 3)
        if nonmax_suppression:
            scores = corners * (most - (fault != "strength_is_m"))
            corners = inner(corners & peaks(scores, fault), 3 if fault == "narrow_margin" else 4)
        points = np.argwhere(corners.T)[:, ::-1] if fault == "column_order" else np.argwhere(corners)
        points = points[:5000] if fault == "fixed_capacity" else points
        return points.astype(np.int32), scores[tuple(points.T)].astype(F32)

    return kernel


def harris(fault):
    def kernel(src, *, threshold, min_distance, sensitivity, gradient_size, block_size, border, border_value):
        gx, gy = gradients(
            src, gradient_size, border, border_value, 1 / (2 ** (gradient_size - 1) * 255 * block_size)
        )
        block, mode = (
            np.ones((block_size, block_size)),
            "constant" if fault == "zero_gradient_outside" else mode_of(border),
        )
        a, b, c = (ndimage.correlate(each, block, mode=mode) for each in (gx * gx, gy * gy, gx * gy))
        response = (a * b - F32(sensitivity) * (a + b) ** 2 - c * c) * F32(
            1.0002 if fault == "slightly_strong" else 1
        )
        margin = (gradient_size // 2 + block_size // 2 + 1 + (fault == "wide_margin")) * (
            border == "undefined"
        )
        found = inner(peaks(response, fault) & (response > threshold), margin)
        points = np.argwhere(found)[:: -1 if fault == "ties_backwards" else 1]
        points = points[np.argsort(-response[tuple(points.T)], kind="stable")]
        kept = np.ones(len(points), bool)
        pairs = KDTree(points).query_pairs(
            min_distance - 1e-9 * (fault != "distance_inclusive"), output_type="ndarray"
        )
        for stronger, weaker in pairs[pairs[:, 0].argsort()].tolist() if min_distance else []:
            if kept[stronger] or fault == "dropped_corners_suppress":
                kept[weaker] = False
        return points[kept].astype(np.int32), response[tuple(points[kept].T)]

    return kernel


def hog(fault):
    def kernel(
        descriptor,
        weights,
        *,
        window_size,
        block_size,
        block_stride,
        window_stride,
        threshold,
        max_detections,
    ):
        span, step = (
            np.subtract(window_size, block_size) // block_stride + 1,
            np.floor_divide(window_stride, block_stride),
        )
        height, width = descriptor.shape[:2] - span + 1
        weights = weights.astype(np.float16).astype(F32) if fault == "half_weights" else weights
        model, scores = weights[:-1].reshape(*span, -1), weights[-1] * (fault != "no_bias")
        for i, j in np.ndindex(*span):
            scores = scores + (
                descriptor[i : i + height : step[0], j : j + width : step[1]] * model[i, j]
            ).sum(axis=-1)
        scores = scores[:, :-1] if fault == "skips_the_last_column" else scores
        found = np.argwhere(scores >= threshold if fault == "inclusive" else scores > threshold)
        found = found[-max_detections:] if fault == "keeps_the_last" else found[:max_detections]
        boxes = np.hstack([found * window_stride, np.broadcast_to(window_size, found.shape)])
        return boxes.astype(np.int32), scores[tuple(found.T)]

    return kernel


KERNELS = {"canny": canny, "fast_corners": fast, "harris_corners": harris, "hog_detector": hog}
FAULTS = {
    "canny": [
        *("unrounded", "saturates", "skewed_sectors", "lower_inclusive", "upper_inclusive"),
        *("keeps_both_of_a_tie", "four_connected", "stops_early"),
    ],
    "fast_corners": [
        *("runs_do_not_wrap", "inclusive", "strength_is_m", "narrow_margin"),
        *("column_order", "fixed_capacity", "drops_both_of_a_tie"),
    ],
    "harris_corners": [
        *("zero_gradient_outside", "slightly_strong", "wide_margin", "ties_backwards", "distance_inclusive"),
        *("dropped_corners_suppress", "keeps_both_of_a_tie", "drops_both_of_a_tie"),
    ],
    "hog_detector": ["half_weights", "no_bias", "skips_the_last_column", "inclusive", "keeps_the_last"],
}


@pytest.mark.parametrize("operator", KERNELS)
def test_an_honest_kernel_passes(operator):
    kv.check(kv.implementation(operator)(KERNELS[operator](None)), isolate=False)


@pytest.mark.parametrize(("operator", "fault"), [(name, each) for name in FAULTS for each in FAULTS[name]])
def test_a_fault_is_caught_by_its_values(operator, fault, is_caught):
    assert is_caught(operator, KERNELS[operator](fault))


def test_a_wrong_list_names_the_entry(failures):
    kernel = kv.implementation("hog_detector")(hog("skips_the_last_column"))
    assert "is missing, with a score of" in failures(kernel, isolate=False)[0]["failure"]["message"]
