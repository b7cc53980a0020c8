"""The references of the products, against ONNX's node cases, exact fractions and the definition's corners."""

import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv
from validation.fixtures.dot_limits import step_of
from validation.reference.rescaling import rescale

reference = partial(kv.compute, backend="reference")
close = partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-5)


def placement(attributes):
    top, left, bottom, right = attributes.get("pads", [0] * 4)
    return {"stride": attributes.get("strides"), "padding": [top, bottom, left, right]}


def explicit(cases, *foreign):
    """The two-dimensional cases that use none of ONNX's own ways to derive a padding."""
    foreign = {"auto_pad", *foreign}
    return [case for case in cases if case.inputs[0].ndim == 4 and not foreign & case.attributes.keys()]


def quant(scale, offset):
    return {"scale": scale.item(), "offset": offset.item()}


def test_onnx_gemm(onnx_cases):
    cases = [x for x in onnx_cases("Gemm") if x.inputs[0].ndim == x.inputs[1].ndim == 2]
    assert len(cases) >= 11
    for case in cases:
        (a, b, *c), given = case.inputs, case.attributes
        a, b = a.T if given.get("transA") else a, b.T if given.get("transB") else b
        close(reference("gemm", a, b, *c, alpha=given.get("alpha"), beta=given.get("beta")), *case.outputs)


def test_onnx_gemm_as_fully_connected(onnx_cases):
    (case,) = (each for each in onnx_cases("Gemm") if each.name == "test_gemm_transposeB")
    src, weights, bias = case.inputs
    close(reference("fully_connected", src, weights, bias.ravel()), *case.outputs)


def test_onnx_matmul(onnx_cases):
    cases = [x for x in onnx_cases("MatMul") if x.inputs[0].shape[:-2] == x.inputs[1].shape[:-2]]
    cases = [x for x in cases if x.outputs[0].ndim >= 2]
    assert len(cases) >= 3
    for case in cases:
        close(reference("gemm", *case.inputs), *case.outputs)


def test_onnx_integer_matmul(onnx_cases):
    for case in onnx_cases("MatMulInteger"):
        a, b, a_zero, b_zero = case.inputs
        found = reference("gemm_lowp", a, b, a_offset=a_zero.item(), b_offset=b_zero.item())
        np.testing.assert_array_equal(found, *case.outputs, strict=True)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_onnx_conv(onnx_cases, layout):
    stored = (lambda x: np.moveaxis(x, -3, -1)) if layout == "NHWC" else (lambda x: x)
    cases = explicit(onnx_cases("Conv"))
    assert len(cases) >= 5
    for case in cases:
        (src, weights), params = case.inputs, placement(case.attributes) | {"layout": layout}
        close(reference("conv2d", stored(src), stored(weights), **params), stored(*case.outputs))
        close(
            reference("depthwise_conv2d", stored(src), stored(weights[:, 0]), **params), stored(*case.outputs)
        )


def test_onnx_conv_transpose(onnx_cases):
    cases = explicit(onnx_cases("ConvTranspose"), "output_shape", "output_padding", "dilations", "group")
    assert len(cases) >= 2
    for case in cases:
        src, weights = case.inputs
        close(reference("deconv2d", src, weights.swapaxes(0, 1), **placement(case.attributes)), *case.outputs)


def test_onnx_quantized_conv(onnx_cases):
    """ONNX rounds once, which gives the same on its cases."""
    for case in onnx_cases("QLinearConv"):
        src, weights, given = case.inputs[0], case.inputs[3], case.inputs
        quants = {"src_quant": quant(*given[1:3]), "weights_quant": quant(*given[4:6])}
        found = reference("conv2d", src, weights, **quants, dst_quant=quant(*given[6:8]))
        np.testing.assert_array_equal(found, *case.outputs, strict=True)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.integers(-(2**31), 2**31 - 1) | st.integers(-40, 40),
    st.integers(0, 2**31 - 1) | st.sampled_from([2**30, 3 * 2**29]),
    st.integers(-140, 140) | st.integers(-3, 3),
)
def test_rescaling_in_exact_fractions(acc, multiplier, shift):
    half = Fraction(1, 2)
    saturated = min(max(acc * 2 ** max(-shift, 0), -(2**31)), 2**31 - 1)
    high = math.floor(Fraction(saturated * multiplier, 2**31) + half)
    size = math.floor(Fraction(abs(high), 2 ** max(shift, 0)) + half)
    assert rescale(np.array([acc]), multiplier, shift) == (size if high > 0 else -size)


def test_nan_in_c_is_ignored_only_if_beta_is_zero():
    one, nan = np.ones((1, 1), np.float32), np.full(1, np.nan, np.float32)
    assert reference("gemm", one, one, nan, beta=0) == 1
    assert np.isnan(reference("gemm", one, one, nan))


def test_float16_is_summed_exactly_and_rounded_once():
    a = np.array([[2048, 1, 1, 60000, 60000, -60000, -60000]], np.float16)
    assert reference("gemm", a, np.ones((7, 1), np.float16)) == 2050


def test_equal_bounds_still_clamp():
    a, stage = np.full((1, 1), 9, np.uint8), {"dtype": "uint8", "multiplier": 2**30, "shift": 0}
    assert reference("gemm_lowp", a, a, output_stage=stage | {"min": 7, "max": 7}) == 7


def test_an_even_filter_is_dilated_from_its_first_tap():
    src, weights = np.arange(4, dtype=np.float32).reshape(1, 1, 1, 4), np.float32([[[[1, 10]]]])
    assert reference("conv2d", src, weights, dilation=[1, 2]).tolist() == [[[[20, 31]]]]


def test_each_group_has_its_own_scales():
    src, weights = np.full((1, 2, 1, 1), 8, np.int8), np.ones((2, 1, 1, 1), np.int8)
    quants = {"src_quant": {"scale": 1}, "weights_quant": {"scale": [0.5, 2.0]}}
    assert reference("conv2d", src, weights, groups=2, **quants).ravel().tolist() == [4, 16]


def test_only_a_sum_that_leaves_int32_is_refused():
    src, bias = np.ones((1, 1), np.uint8), np.int32([2**31 - 2])
    quants = {"src_quant": {"scale": 1}, "weights_quant": {"scale": 1}}
    assert reference("fully_connected", src, src, bias, **quants) == 255
    with pytest.raises(ValueError, match="2147483648, which is outside int32"):
        reference("fully_connected", src, src + 1, bias, **quants)


@pytest.mark.parametrize(
    ("values", "step"), [([12, -8, 0], 4), ([0.75, np.nan, np.inf], 0.25), ([3, 2.0**-140], 2.0**-140)]
)
def test_the_step_that_decides_whether_a_sum_is_exact(values, step):
    assert step_of(np.array(values)) == step
