"""The default cases of the binary, conversion and movement operators reject faults and pass honest work."""

import numpy as np
import pytest

import kernelvet as kv

F32 = np.float32


def passes(operator, dtypes, kernel, **only):
    """Whether the kernel is right. A rejection must come from its values, not from an exception."""
    kv.implementation(operator, dtypes=dtypes.split(), only=only)(kernel)
    try:
        with np.errstate(all="ignore"):
            records = kv.check(kernel, isolate=False)
    except kv.CheckFailed as failure:
        assert "elements of dst are wrong" in str(failure), failure
        return False
    assert sum(record.get("status") == "passed" for record in records) >= 50
    return True


def clipped(values, dtype):
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def real(stored, quant):
    return stored.astype(F32) * F32(quant["scale"]) - F32(quant["offset"]) * F32(quant["scale"])


@pytest.mark.parametrize("axis", [-1, -2, -3, -4])
@pytest.mark.parametrize("operand", [0, 1])
def test_an_operand_that_does_not_stay_put_along_an_axis_is_caught(operand, axis):
    def subtract(*operands):
        whole = [each.copy() for each in np.broadcast_arrays(*operands)]
        if operands[operand].ndim >= -axis and operands[operand].shape[axis] == 1:
            np.moveaxis(whole[operand], axis, 0)[1:] = 0
        return whole[0] - whole[1]

    assert not passes("elementwise_binary", "float32", lambda x, y: subtract(x, y), function="sub")


def tiled(x, y):
    shape = np.broadcast_shapes(x.shape, y.shape)
    return np.resize(x, shape) - np.resize(y, shape)


def floor_quotient(x, y):
    return clipped(np.where(y, x.astype(np.int64) // np.where(y, y, 1), 0), np.int32)


def power_by_logarithm(x, y):
    return np.where(
        (x > 0) & (x != 1) & np.isfinite(x) & np.isfinite(y), np.exp(y * np.log(x)), exact_power(x, y)
    )


def exact_power(x, y):
    return np.float_power(x, y).astype(F32)


BINARY = {
    "sub": (True, "float32 float16", "sub", lambda x, y: -(y - x)),
    "sub_tiles_instead_of_broadcasting": (False, "float32", "sub", tiled),
    "sub_puts_the_larger_first": (False, "float32", "sub", lambda x, y: x - y if x.size >= y.size else y - x),
    "add": (True, "uint8", "add", lambda x, y: x + np.minimum(y, ~x)),
    "add_wraps": (False, "uint8", "add", lambda x, y: x + y),
    "add_through_float32": (
        False,
        "int32",
        "add",
        lambda x, y: clipped((F32(x) + F32(y)).astype(float), "i4"),
    ),
    "mul": (True, "int16", "mul", lambda x, y: clipped(x.astype(np.int32) * y, np.int16)),
    "square_overflows": (False, "int16", "squared_diff", lambda x, y: clipped((np.int32(x) - y) ** 2, "i2")),
    "square_in_half": (True, "float16 float32", "squared_diff", lambda x, y: (y - x) * (y - x)),
    "square_expanded": (False, "float32", "squared_diff", lambda x, y: x * x - 2 * x * y + y * y),
    "div": (True, "int32", "div", floor_quotient),
    "div_truncates": (False, "int32", "div", lambda x, y: clipped(np.where(y, x / y, 0), np.int32)),
    "div_wraps_the_lowest": (False, "int32", "div", lambda x, y: x // y),
    "min": (True, "float32", "min", lambda x, y: np.where((x < y) | np.isnan(x), x, y)),
    "min_loses_the_first_nan": (False, "float32", "min", lambda x, y: np.where(x < y, x, y)),
    "max_loses_the_second_nan": (False, "float32", "max", lambda x, y: np.where(x < y, y, x)),
    "max_ignores_nan": (False, "float16", "max", lambda x, y: np.fmax(x, y)),
    "pow": (True, "float32", "pow", exact_power),
    "pow_in_plain_float32": (False, "float32", "pow", power_by_logarithm),
    "prelu_as_a_maximum": (False, "float32", "prelu", lambda x, y: np.maximum(x, x * y)),
}


@pytest.mark.parametrize(("right", "dtypes", "function", "kernel"), BINARY.values(), ids=BINARY)
def test_elementwise_binary(right, dtypes, function, kernel):
    assert passes("elementwise_binary", dtypes, kernel, function=function) == right


def test_wrapping_is_told_from_saturation():
    wrapping = {"function": "mul", "overflow": "wrap"}
    assert passes("elementwise_binary", "uint8 int16 int32", lambda x, y: x * y, **wrapping)
    assert not passes("elementwise_binary", "int16", lambda x, y: clipped(x * np.int32(y), "i2"), **wrapping)


@pytest.mark.parametrize(("rounding", "right"), [(np.rint, True), (np.floor, False)])
def test_quantized_add_with_regrouped_factors(rounding, right):
    def add(x, y, src1_quant, src2_quant, dst_quant):
        first, second = (F32(each["scale"]) / F32(dst_quant["scale"]) for each in (src1_quant, src2_quant))
        bias = dst_quant["offset"] - first * src1_quant["offset"] - second * src2_quant["offset"]
        return clipped(rounding(x * first + (y * second + bias)), x.dtype)

    assert passes("elementwise_binary", "qu8 qs8 qs16", add, function="add") == right


def mask(holds):
    return holds * np.uint8(255)


def flushed(x):
    return np.where(np.abs(x) < np.finfo(F32).smallest_normal, 0, x)


COMPARISON = {
    "flushing": (True, "float32", "less", lambda x, y: mask(flushed(y) > flushed(x))),
    "true_is_one": (False, "uint8", "less", lambda x, y: np.uint8(x < y)),
    "negated_under_nan": (False, "float32", "greater_equal", lambda x, y: mask(~(x < y))),
    "strict": (False, "int32", "less_equal", lambda x, y: mask(x < y)),
    "by_bits": (False, "float16", "equal", lambda x, y: mask(x.view("u2") == y.view("u2"))),
    "through_float32": (False, "int32", "equal", lambda x, y: mask(F32(x) == F32(y))),
    "by_difference": (False, "int16", "greater", lambda x, y: mask(x - y > 0)),
    "stored_values": (False, "qu8", "greater", lambda x, y, src1_quant, src2_quant: mask(x > y)),
}


@pytest.mark.parametrize(("right", "dtypes", "function", "kernel"), COMPARISON.values(), ids=COMPARISON)
def test_comparison(right, dtypes, function, kernel):
    assert passes("comparison", dtypes, kernel, function=function) == right


def rounded_away(x, half):
    return clipped(np.nan_to_num(np.trunc(x + np.copysign(F32(half), x))).astype(float), np.int32)


CAST = {
    "just_below_a_half": (True, "float32", "int32", lambda x: rounded_away(x, 0.49999997)),
    "adds_a_half": (False, "float32", "int32", lambda x: rounded_away(x, 0.5)),
    "ties_to_even": (False, "float32", "int8", lambda x: clipped(np.nan_to_num(np.rint(x)), np.int8)),
    "saturates": (True, "int32 int8", "uint16", lambda x: clipped(x.astype(float), np.uint16)),
    "wraps": (False, "int8", "uint16", lambda x: x.astype(np.uint16)),
    "reads_as_signed": (False, "uint32", "float32", lambda x: F32(x.view(np.int32))),
    "to_half": (True, "float32 int32", "float16", lambda x: np.float16(F32(x))),
    "to_half_ties_away": (False, "float32", "float16", lambda x: np.float16(x.astype(float) * (1 + 2**-40))),
}


@pytest.mark.parametrize(("right", "dtypes", "dtype", "kernel"), CAST.values(), ids=CAST)
def test_cast(right, dtypes, dtype, kernel):
    assert passes("cast", dtypes, kernel, dtype=dtype) == right


ROUNDINGS = {
    "ties_to_even": (True, lambda steps, offset: np.rint(steps) + offset),
    "ties_away": (False, lambda steps, offset: np.trunc(steps + np.copysign(F32(0.5), steps)) + offset),
    "offset_first": (False, lambda steps, offset: np.rint(steps + offset)),
    "through_int32": (False, lambda steps, offset: np.rint(steps).astype(np.int32) + offset),
}


@pytest.mark.parametrize(("right", "rounding"), ROUNDINGS.values(), ids=ROUNDINGS)
def test_quantize_by_a_reciprocal(right, rounding):
    def quantize(src, dtype, dst_quant, src_quant):
        steps = (real(src, src_quant) if src_quant else F32(src)) * (1 / F32(dst_quant["scale"]))
        return clipped(rounding(np.where(np.isnan(steps), 0, steps), dst_quant["offset"]), dtype)

    assert passes("quantize", "float32 float16 qu8" if right else "float32", quantize) == right


@pytest.mark.parametrize("fault", [None, "first_scale", "ignores_axis", "narrow_difference"])
def test_dequantize(fault):
    def dequantize(src, src_quant, dtype, axis):
        scales = np.array(src_quant["scale"], ndmin=1)[: 1 if fault == "first_scale" else None]
        steps = src.astype(src.dtype if fault == "narrow_difference" else int) - src_quant["offset"]
        if fault == "ignores_axis" and scales.size == src.shape[-1]:
            axis = -1
        axis = axis if scales.size > 1 else 0
        return np.swapaxes(np.swapaxes(steps, axis, -1) * scales, axis, -1).astype(dtype)

    assert passes("dequantize", "qs8", dequantize) == (fault is None)


def padded(src, pad_width, mode, value):
    return np.pad(src, pad_width, mode, **{"constant_values": value} if mode == "constant" else {})


MOVEMENT = {
    "transpose": (True, "transpose", lambda x: np.einsum("...ij->...ji", x).copy()),
    "loses_the_sign_of_zero": (False, "transpose", lambda x: x.mT + 0),
    "permute": (True, "permute", lambda x, axes: np.moveaxis(x, axes, range(x.ndim)).copy()),
    "inverse_order": (
        False,
        "permute",
        lambda x, axes: x.transpose(np.argsort(axes)).reshape(x.transpose(axes).shape),
    ),
    "pad": (True, "pad", padded),
    "sides_swapped": (False, "pad", lambda x, pad_width: np.pad(x, np.flip(pad_width, 1))),
    "repeats_the_edge": (
        False,
        "pad",
        lambda x, pad_width, mode: padded(x, pad_width, mode.replace("symmetric", "edge"), 0),
    ),
    "ignores_the_value": (False, "pad", lambda x, pad_width, value: np.pad(x, pad_width)),
}


@pytest.mark.parametrize(("right", "operator", "kernel"), MOVEMENT.values(), ids=MOVEMENT)
def test_movement(right, operator, kernel):
    assert passes(operator, "float32 uint8", kernel) == right
