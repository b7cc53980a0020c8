"""The binary, conversion and movement references against ONNX, exact arithmetic and their special values."""

import itertools
import math
import operator

import numpy as np
import pytest

import kernelvet as kv

INF, NAN = math.inf, math.nan


def reference(name, *inputs, **params):
    return kv.compute(name, *inputs, backend="reference", **params)


def agreements(cases, arguments):
    """How many of ONNX's cases are valid calls; all of those must agree. `arguments` may give None."""
    count = 0
    for case in cases:
        name, inputs, params = arguments(case) or (None, (), {})
        if name and kv.validate(name, *inputs, **params):
            got, (expected,) = reference(name, *inputs, **params), case.outputs
            expected = expected * np.uint8(255) if expected.dtype == bool else expected
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype), case.name
            # ONNX works out powers in float32.
            np.testing.assert_allclose(got, expected, 2e-7 * (case.op_type == "Pow"), err_msg=case.name)
            count += 1
    return count


@pytest.mark.parametrize("kind", ["Add", "Sub", "Mul", "Div", "Min", "Max", "Pow", "PRelu"])
def test_onnx_arithmetic(onnx_cases, kind):
    def arguments(case):
        truncates = kind == "Div" and case.inputs[0].dtype.kind != "f"
        params = {"function": kind.lower(), "overflow": "wrap"}
        return None if truncates else ("elementwise_binary", case.inputs, params)

    assert agreements(onnx_cases(kind), arguments) >= 2


@pytest.mark.parametrize("function", ["equal", "greater", "greater_equal", "less", "less_equal"])
def test_onnx_comparisons(onnx_cases, function):
    cases = onnx_cases(function.title().replace("_", "Or"), module=function.replace("_", "_or_"))
    numeric = [case for case in cases if case.inputs[0].dtype.kind in "iuf"]
    assert agreements(numeric, lambda case: ("comparison", case.inputs, {"function": function})) >= 2


def test_onnx_casts_between_floats(onnx_cases):
    cases = [case for case in onnx_cases("Cast") if {*case.name.split("_")[2:]} == {"FLOAT", "to", "FLOAT16"}]
    assert agreements(cases, lambda case: ("cast", case.inputs, {"dtype": case.outputs[0].dtype})) == 2


def test_onnx_quantization(onnx_cases):
    def arguments(case):
        src, scale, offset = [*case.inputs, np.array(0)][:3]
        if offset.dtype.kind not in "iu" or scale.ndim or offset.size > 1:
            return None
        quant, dtype = {"scale": float(scale), "offset": offset.item()}, case.outputs[0].dtype.name
        if case.op_type == "QuantizeLinear":
            return "quantize", [src], {"dst_quant": quant, "dtype": dtype}
        return "dequantize", [src], {"src_quant": quant, "dtype": dtype}

    assert agreements(onnx_cases("QuantizeLinear"), arguments) >= 2
    assert agreements(onnx_cases("DequantizeLinear"), arguments) >= 1


def test_onnx_movement(onnx_cases):
    def permute(case):
        return (
            "permute",
            case.inputs,
            {"axes": case.attributes.get("perm", [*range(case.inputs[0].ndim)][::-1])},
        )

    def pad(case):
        src, pads, value, axes = [*case.inputs, None, None][:4]
        widths = np.zeros((src.ndim, 2), int)
        widths[slice(None) if axes is None else axes] = pads.reshape(2, -1).T
        value = None if value is None else value.item()
        return "pad", [src], {"pad_width": widths, "mode": case.attributes.get("mode"), "value": value}

    assert agreements(onnx_cases("Transpose"), permute) >= 7
    assert agreements(onnx_cases("Pad"), pad) >= 4


UNBOUNDED = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda x, y: x // y if y else 0,
    "min": min,
    "max": max,
    "squared_diff": lambda x, y: (x - y) ** 2,
    "prelu": lambda x, y: x if x > 0 else x * y,
}


@pytest.mark.parametrize("function", UNBOUNDED)
def test_int32_follows_unbounded_integers(function):
    values = [-(2**31), 1 - 2**31, -46341, -7, -1, 0, 1, 2, 46340, 46341, 2**24 + 1, 2**31 - 2, 2**31 - 1]
    exact = [UNBOUNDED[function](x, y) for x, y in itertools.product(values, repeat=2)]
    operands = np.int32(values)[:, None], np.int32(values)
    saturated = reference("elementwise_binary", *operands, function=function)
    assert saturated.ravel().tolist() == [min(max(each, -(2**31)), 2**31 - 1) for each in exact]
    wrapped = reference("elementwise_binary", *operands, function=function, overflow="wrap")
    assert wrapped.ravel().tolist() == [(each + 2**31) % 2**32 - 2**31 for each in exact]


@pytest.mark.parametrize(
    ("function", "x", "y", "expected"),
    [
        ("min", 1, NAN, NAN),
        ("max", NAN, 1, NAN),
        ("add", 3e38, 3e38, INF),
        ("add", INF, 1, INF),
        ("div", -1, 0, -INF),
        ("prelu", 2, NAN, 2),
        ("pow", NAN, 0, 1),
        ("pow", 1, NAN, 1),
        ("pow", -1, INF, 1),
        ("pow", -8, 0.5, NAN),
        ("pow", -INF, 0.5, INF),
        ("pow", -2, 3, -8),
        ("pow", -0.0, -1, -INF),
    ],
)
def test_special_floats(function, x, y, expected):
    got = reference("elementwise_binary", np.float32([x, x]), np.float32([y]), function=function)
    np.testing.assert_array_equal(got, [expected] * 2)


def test_a_quantized_result_has_the_first_quantization_and_rounds_ties_away():
    quants = {"src1_quant": {"scale": 2, "offset": 10}, "src2_quant": {"scale": 1}}
    got = reference("elementwise_binary", np.int8([10]), np.int8([1, -1, 5]), function="add", **quants)
    assert got.tolist() == [11, 9, 13]


def test_nan_is_only_unequal_and_zeros_are_equal():
    x, y = np.float32([NAN, 1, -0.0]), np.float32([NAN, NAN, 0])
    for function, on_zeros in {
        "equal": 255,
        "greater": 0,
        "greater_equal": 255,
        "less": 0,
        "less_equal": 255,
    }.items():
        assert reference("comparison", x, y, function=function).tolist() == [0, 0, on_zeros]
    assert reference("comparison", x, y, function="not_equal").tolist() == [255, 255, 0]


def test_cast_departures():
    reals = np.float32([0.49999997, 0.5, -2.5, 2**23 + 1, NAN, INF, -INF, 2**31])
    expected = [0, 1, -3, 2**23 + 1, 0, 2**31 - 1, -(2**31), 2**31 - 1]
    assert reference("cast", reals, dtype="int32", overflow="wrap").tolist() == expected
    assert reference("cast", np.int8([-1]), dtype="uint16").tolist() == [0]
    assert reference("cast", np.int8([-1]), dtype="uint16", overflow="wrap").tolist() == [65535]
    assert reference("cast", np.int32([2049, 2051, 65519, 65520]), dtype="float16").tolist() == [
        2048,
        2052,
        65504,
        INF,
    ]


def test_quantize_rounds_to_even_before_the_offset():
    reals = np.float32([0.5, 1.5, -0.5, NAN, INF, -INF, 3e9])
    got = reference("quantize", reals, dtype="uint8", dst_quant={"scale": 1, "offset": 7})
    assert got.tolist() == [7, 9, 7, 7, 255, 0, 255]


def test_dequantize_defaults_to_float32_and_axis_1():
    got = reference("dequantize", np.ones((2, 2, 2), np.int8), src_quant={"scale": [2, 3]})
    assert (got.dtype, got.tolist()) == (np.float32, [[[2, 2], [3, 3]]] * 2)


def test_pad_modes_and_a_value_beyond_float32():
    def padded(**params):
        return reference("pad", np.uint32([1, 2, 3]), pad_width=[[2, 2]], **params).tolist()

    assert padded() == [0, 0, 1, 2, 3, 0, 0]
    assert padded(value=2**32 - 1)[0] == 2**32 - 1
    assert padded(mode="reflect") == [3, 2, 1, 2, 3, 2, 1]
    assert padded(mode="symmetric") == [2, 1, 1, 2, 3, 3, 2]
