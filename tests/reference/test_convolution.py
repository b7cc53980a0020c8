"""The convolution reference against SciPy and OpenCV, and the corners of its definition."""

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv

SIDES = st.sampled_from([3, 5, 7, 9])
SHAPES = st.tuples(st.integers(1, 20), st.integers(1, 20))
quick = settings(derandomize=True, deadline=None, max_examples=50)


def convolution(src, matrix, **params):
    return kv.compute("convolution", np.uint8(src), np.int16(matrix), backend="reference", **params)


def centred(value):
    return np.pad([[value]], 1)


@quick
@given(
    SHAPES,
    SIDES,
    SIDES,
    st.sampled_from([0, 1, 7, 999, 2**31 - 2]),
    st.booleans(),
    st.sampled_from([3, 32767]),
)
def test_scipy(shape, rows, cols, scale, replicate, largest):
    rng = np.random.default_rng([*shape, rows, cols])
    src, matrix = rng.integers(0, 256, (2, *shape)), rng.integers(-largest - 1, largest + 1, (rows, cols))
    sums = scipy.ndimage.correlate(src, matrix[None], mode="nearest" if replicate else "constant", cval=77)
    quotients = np.trunc(sums / (scale or abs(matrix.sum()) or 1))
    params = {"scale": scale, "border": "replicate" if replicate else "constant", "border_value": 77}
    np.testing.assert_array_equal(convolution(src, matrix, **params), quotients.clip(0, 255))
    np.testing.assert_array_equal(
        convolution(src, matrix, out_dtype="int16", **params), quotients.clip(-32768, 32767)
    )


@pytest.mark.parametrize("sides", [(3, 3), (5, 7), (7, 3)])
def test_opencv_where_nothing_is_divided(sides):
    cv2 = pytest.importorskip("cv2")
    rng = np.random.default_rng(0)
    src, matrix = rng.integers(0, 256, (23, 31), np.uint8), rng.integers(-90, 91, sides)
    expected = cv2.filter2D(src, cv2.CV_16S, np.float32(matrix), borderType=cv2.BORDER_REPLICATE)
    np.testing.assert_array_equal(
        convolution(src, matrix, scale=1, border="replicate", out_dtype="int16"), expected
    )


def test_division_goes_toward_zero():
    assert convolution([[7]], centred(-1), scale=2, border="constant", out_dtype="int16") == -3


def test_the_default_scale_is_the_size_of_the_sum_or_else_1():
    assert convolution([[9]], centred(-4), border="constant", out_dtype="int16") == -9
    assert convolution([[9]], [[-2, 0, 0], [0, 2, 0], [0, 0, 0]], border="constant") == 18


def test_the_largest_sum_is_exact():
    total, matrix = 81 * 32768 * 255, np.full((9, 9), -32768)
    for scale, expected in ((total, -1), (total + 1, 0)):
        assert convolution([[255]], matrix, scale=scale, border="replicate", out_dtype="int16") == expected


def test_by_default_only_the_inside_is_valid():
    dst = kv.configure(
        "convolution", np.zeros((2, 9, 6), np.uint8), np.ones((3, 7), np.int16), backend="reference"
    ).call.dst
    assert (dst.dtype, dst.valid_region) == (np.uint8, ((0, 1, 3), (2, 7, 0)))
