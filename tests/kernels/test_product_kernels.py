"""What the suite asks of no kernel, and random geometry beyond its cases."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import kernelvet as kv

each_backend = pytest.mark.parametrize("backend", ["cpu", "cl"])


def operands(operator, layout, channels, outputs, plane, size, rng):
    """Small whole numbers, whose sums every backend gets exactly."""
    filters = (outputs, *size) if operator == "depthwise_conv2d" else (outputs, channels, *size)
    arrays = (rng.integers(-3, 4, shape).astype(np.float32) for shape in ((2, channels, *plane), filters))
    return [np.moveaxis(each, -3, -1).copy() if layout == "NHWC" else each for each in arrays]


def agree(backend, operator, *inputs, **params):
    expected = kv.compute(operator, *inputs, backend="reference", **params)
    np.testing.assert_array_equal(kv.compute(operator, *inputs, backend=backend, **params), expected)
    return expected


@each_backend
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("operator", ["conv2d", "depthwise_conv2d", "deconv2d"])
@pytest.mark.parametrize("channels", [4, 300])
def test_padding_is_left_out_even_under_a_nan_weight(backend, layout, operator, channels):
    outputs = channels if operator == "depthwise_conv2d" else 5
    src, weights = operands(operator, layout, channels, outputs, (4, 5), (3, 3), np.random.default_rng(0))
    weights.flat[0], weights.flat[-1] = np.nan, np.inf
    expected = agree(backend, operator, src, weights, padding=[1, 1, 1, 1], stride=[2, 1], layout=layout)
    first_channel = expected[:, 0] if layout == "NCHW" else expected[..., 0]
    assert np.isnan(first_channel).any() and np.isfinite(first_channel).any()


def sides(low, high, count=2):
    return st.lists(st.integers(low, high), min_size=count, max_size=count)


@each_backend
@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    operator=st.sampled_from(["conv2d", "depthwise_conv2d", "deconv2d"]),
    layout=st.sampled_from(["NCHW", "NHWC"]),
    quantized=st.booleans(),
    channels=sides(1, 3),
    plane=sides(1, 9),
    size=sides(1, 4),
    stride=sides(1, 5),
    padding=sides(0, 2, 4),
)
def test_any_geometry(backend, operator, layout, quantized, channels, plane, size, stride, padding):
    channels, factor = channels
    inputs = operands(operator, layout, channels, channels * factor, plane, size, np.random.default_rng(1))
    params = {"layout": layout, "stride": stride, "padding": padding}
    if operator == "depthwise_conv2d":
        params["depth_multiplier"] = factor
    if quantized:
        inputs = [each.astype(np.int8) for each in inputs]
        params |= {"src_quant": {"scale": 1, "offset": 1}, "weights_quant": {"scale": 0.75, "offset": -1}}
    assume(kv.validate(operator, *inputs, **params))
    agree(backend, operator, *inputs, **params)


@each_backend
def test_zero_points_beyond_the_range_of_a_byte(backend):
    a, b = np.random.default_rng(2).integers(0, 256, (2, 9, 9), np.uint8)
    agree(backend, "gemm_lowp", a, b, a_offset=-32512, b_offset=300)


@each_backend
@pytest.mark.parametrize(("operator", "layout"), [("conv2d", "NCHW"), ("depthwise_conv2d", "NHWC")])
@pytest.mark.parametrize(
    ("stride", "padding", "dilation"), [(10**9, 10**9, 1), (1, 10**9, 10**9), (2, 41, 3)]
)
def test_padding_far_larger_than_the_image(backend, operator, layout, stride, padding, dilation):
    src, weights = operands(operator, layout, 3, 3, (5, 6), (3, 3), np.random.default_rng(3))
    placement = {"stride": [stride] * 2, "padding": [padding] * 4, "dilation": [dilation] * 2}
    assert agree(backend, operator, src, weights, layout=layout, **placement).any()
