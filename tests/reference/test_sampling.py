"""The sampling references against SciPy, OpenCV, exact fractions and the cases that the vectors leave out."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import kernelvet as kv
from validation.catalogue import find_operator
from validation.tensor import TensorInfo
from validation.truth import Truth

quick = settings(derandomize=True, deadline=None, max_examples=40)
sides = st.tuples(st.integers(1, 14), st.integers(1, 14))


def noise(shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def truth_of(name, *inputs, **params):
    operator = find_operator(name)
    return Truth(operator, operator.bind([TensorInfo(x.shape, x.dtype) for x in inputs], params), inputs)


@quick
@given(sides, st.sampled_from([("constant", "grid-constant"), ("replicate", "nearest")]))
def test_a_warp_is_scipys(shape, borders):
    src, matrix = noise(shape), np.float32([[0.75, 0.25, -1.5], [-0.125, 1.25, 0.375]])
    real = ndimage.affine_transform(src, matrix[::-1, 1::-1], matrix[::-1, 2], None, float, 1, borders[1], 77)
    params = {"interpolation": "bilinear", "border": borders[0], "border_value": 77}
    xs, ys = np.float32(matrix @ np.insert(np.indices(shape)[::-1], 2, 1, axis=0).reshape(3, -1)).reshape(
        2, *shape
    )
    for name, *inputs in [
        ("warp_affine", matrix),
        ("warp_perspective", np.vstack([matrix, np.float32([0, 0, 1])]) * -3),
        ("remap", xs, ys),
    ]:
        np.testing.assert_array_equal(truth_of(name, src, *inputs, **params).expected["dst"], np.trunc(real))


@quick
@given(sides, sides)
def test_the_default_scale_is_opencvs_inside_its_valid_region(shape, size):
    cv2 = pytest.importorskip("cv2")
    src = noise(shape).astype(np.float32)
    truth = truth_of("scale", src, size=size)
    y, x = (
        [0 <= Fraction(2 * i + 1, 2) * n / m - Fraction(1, 2) <= n - 1 for i in range(m)]
        for n, m in zip(shape, size, strict=True)
    )
    np.testing.assert_array_equal(valid := truth.valid("dst"), np.outer(y, x))
    np.testing.assert_allclose(truth.expected["dst"][valid], cv2.resize(src, size[::-1])[valid], atol=1e-3)


@quick
@given(sides, sides)
def test_area_is_the_mean_of_the_image_repeated_to_a_common_grid(shape, size):
    src, (height, width) = noise(shape), size
    found = kv.compute("scale", src, size=size, interpolation="area", backend="reference")
    if height >= shape[0] and width >= shape[1]:
        expected = kv.compute("scale", src, size=size, interpolation="nearest", backend="reference")
    else:
        boxes = src.repeat(height, 0).repeat(width, 1).reshape(height, shape[0], width, shape[1])
        expected = boxes.sum(axis=(1, 3)) // math.prod(shape)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("interpolation", "valid"), [("nearest", [0, 1, 1, 1, 0]), ("bilinear", [0, 1, 1, 0, 0])]
)
def test_only_taps_with_weight_must_lie_inside(interpolation, valid):
    xs = np.float32([[-0.25, 0, 4, 4.25, 5]])
    truth = truth_of("remap", noise((1, 5)), xs, 0 * xs, interpolation=interpolation)
    assert truth.valid("dst").tolist() == [valid]


@quick
@given(st.tuples(st.integers(1, 60), st.integers(1, 60)))
def test_a_pyramids_pixel_is_valid_if_the_25_behind_it_were(shape):
    truth, valid = truth_of("gaussian_pyramid", noise(shape), levels=4), np.ones(shape, bool)
    for level in (1, 2, 3):
        valid = ndimage.minimum_filter(valid, 5, mode="constant")[::-2, ::-2][::-1, ::-1]
        np.testing.assert_array_equal(truth.valid(f"level{level}"), valid)


@quick
@given(st.tuples(*[st.integers(-6, 6)] * 3), sides)
def test_a_homography_is_refused_just_if_z_is_zero_at_a_pixel(depth, shape):
    y, x = np.indices(shape)
    status = kv.validate("warp_perspective", noise(shape), np.float32([[1, 0, 0], [0, 1, 0], depth]))
    assert bool(status) == (depth[0] * x + depth[1] * y + depth[2]).all()


@pytest.mark.parametrize("backend", ["cpu", "cl"])
@pytest.mark.parametrize("interpolation", ["bilinear", "area"])
def test_a_flat_image_stays_flat_though_rounding_could_explain_less(backend, interpolation):
    for value, size in [(255, [37, 101]), (100, [400, 97]), (3, [1, 1])]:
        src = np.full((331, 317), value, np.uint8)
        found = kv.compute(
            "scale", src, size=size, interpolation=interpolation, border="replicate", backend=backend
        )
        assert (found == value).all()
