"""The references of the vision filters, per-pixel operators and statistics, beside independent code."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

import kernelvet as kv
from validation.call import Values
from validation.case import Case
from validation.catalogue import find_operator

quick = settings(derandomize=True, deadline=None, max_examples=25)
images = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12), fill=st.nothing())
borders = st.fixed_dictionaries(
    {"border": st.sampled_from(["constant", "replicate"]), "border_value": st.integers(0, 255)}
)
NOISE = np.random.default_rng(0).integers(0, 256, (31, 47), np.uint8)


def reference(name, *inputs, **params):
    return kv.compute(name, *inputs, backend="reference", **params)


def in_scipy(border, border_value):
    return {"mode": "nearest" if border == "replicate" else "constant", "cval": border_value}


@quick
@given(images, borders)
def test_smoothing_is_a_floored_correlation(src, border):
    for name, weights in (
        ("box3x3", [1, 1, 1]),
        ("gaussian3x3", [1, 2, 1]),
        ("gaussian5x5", [1, 4, 6, 4, 1]),
    ):
        matrix = np.outer(weights, weights)
        sums = ndimage.correlate(src.astype(int), matrix, **in_scipy(**border))
        assert np.array_equal(reference(name, src, **border), sums // matrix.sum())


@pytest.mark.parametrize("size", [3, 5, 7, -1])
def test_gradients_agree_with_opencv(size):
    cv2 = pytest.importorskip("cv2")
    name, params = ("scharr", {}) if size < 0 else ("sobel", {"size": size})
    for got, order in zip(
        reference(name, NOISE, border="replicate", **params), [(1, 0), (0, 1)], strict=True
    ):
        assert got.dtype == (np.int32 if size == 7 else np.int16)
        assert np.array_equal(
            got, cv2.Sobel(NOISE, cv2.CV_64F, *order, ksize=size, borderType=cv2.BORDER_REPLICATE)
        )


@quick
@given(
    images,
    borders,
    st.sampled_from([(3, 3), (5, 5)]).flatmap(lambda shape: arrays(bool, shape)).filter(np.any),
)
def test_rank_filters_agree_with_scipy(src, border, footprint):
    mask, count = 255 * footprint.astype(np.uint8), footprint.sum()
    for function, rank in (("min", 0), ("median", count // 2), ("max", count - 1)):
        wanted = ndimage.rank_filter(src, int(rank), footprint=footprint, **in_scipy(**border))
        assert np.array_equal(reference("nonlinear_filter", src, mask, function=function, **border), wanted)
    for name, rank in (("erode", 0), ("median3x3", 4), ("dilate", 8)):
        assert np.array_equal(
            reference(name, src, **border), ndimage.rank_filter(src, rank, 3, **in_scipy(**border))
        )


def test_suppression_keeps_the_last_of_a_plateau_and_negative_peaks():
    plateau = np.pad(np.full((2, 2), 7, np.uint8), 1)
    assert np.argwhere(reference("non_maxima_suppression", plateau, border="constant")).tolist() == [[2, 2]]
    peak = reference("non_maxima_suppression", np.float32([[-3, -1]]), border="constant", border_value=-2.5)
    assert peak.tolist() == [[0, -1]]


def test_per_pixel_operators_at_their_bounds():
    src = np.uint8([[9, 10, 11, 255]])
    assert reference("threshold", src, threshold=10).tolist() == [[0, 0, 255, 255]]
    assert reference("threshold", src, threshold=10, type="range", upper=11).tolist() == [[0, 255, 255, 0]]
    assert reference("absolute_difference", np.int16([[-32768]]), np.int16([[32767]])) == 32767
    assert reference("table_lookup", np.int16([[-2, 0]]), np.int16([5, 6, 7]), offset=2).tolist() == [[5, 7]]


@quick
@given(arrays(np.uint8, (2, 2, 3)))
def test_colour_conversion_follows_its_formulas_in_fractions(rgb):
    def floor_of(value):
        return min(max(math.floor(value), 0), 255)

    def averaged(a, b, c, d):
        return ((a + b + 1) // 2 + (c + d + 1) // 2) // 2

    pixels = rgb.reshape(4, 3).tolist()
    luma = [Fraction("0.2126") * r + Fraction("0.7152") * g + Fraction("0.0722") * b for r, g, b in pixels]
    u, v = (
        averaged(
            *(floor_of(Fraction(gain) * (p[channel] - y) + 128) for p, y in zip(pixels, luma, strict=True))
        )
        for gain, channel in (("0.5389", 2), ("0.6350", 0))
    )
    y, uv = reference("color_convert", rgb, src_format="rgb", dst_format="nv12")
    assert (y.ravel().tolist(), uv.ravel().tolist()) == ([floor_of(each) for each in luma], [u, v])

    u, v = u - 128, v - 128
    offsets = Fraction("1.5748") * v, -Fraction("0.1873") * u - Fraction("0.4681") * v, Fraction("1.8556") * u
    back = reference("color_convert", y, uv, src_format="nv12", dst_format="rgb")
    assert back.ravel().tolist() == [floor_of(grey + each) for grey in y.ravel().tolist() for each in offsets]


def test_statistics_agree_with_opencv():
    cv2 = pytest.importorskip("cv2")
    counts = cv2.calcHist([NOISE], [0], None, [16], [64, 192]).ravel()
    assert np.array_equal(reference("histogram", NOISE, num_bins=16, offset=64, range=128), counts)
    assert np.array_equal(reference("equalize_histogram", NOISE), cv2.equalizeHist(NOISE))
    assert np.array_equal(reference("integral_image", NOISE), cv2.integral(NOISE)[1:, 1:])
    assert np.array_equal(reference("mean_stddev", NOISE), np.float32(cv2.meanStdDev(NOISE)).ravel())
    least, greatest, min_loc, max_loc = reference("min_max_location", NOISE)
    assert (least, greatest, tuple(min_loc[0, ::-1]), tuple(max_loc[0, ::-1])) == cv2.minMaxLoc(NOISE)


def test_equalizing_rounds_ties_up_and_leaves_a_constant_image():
    assert reference("equalize_histogram", np.uint8([[1, 2, 3, 3, 3, 3, 3]])).tolist() == [
        [0, 43, *[255] * 5]
    ]
    assert reference("equalize_histogram", np.uint8([[9, 9]])).tolist() == [[9, 9]]


@pytest.mark.parametrize(
    "name", ["table_lookup", "nonlinear_filter", "non_maxima_suppression", "mean_stddev", "min_max_location"]
)
def test_the_data_of_every_case_is_valid(name):
    operator = find_operator(name)
    for row in operator.precommit_cases.rows():
        case = Case(operator, row)
        operator.check(case.call, Values.on_host(case.call, case.inputs()))
