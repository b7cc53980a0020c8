"""A faulty Python kernel for each kind of fault, beside correct ones written in different ways."""

import ctypes
import itertools
import os
import time

import numpy as np
import pytest
import scipy
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import kernelvet as kv

FAULTY, CORRECT = {}, {}
f32 = np.float32


def faulty(cause, declare):
    def register(function):
        FAULTY[function.__name__] = declare(function), cause
        return function

    return register


def correct(declare):
    return lambda function: CORRECT.setdefault(function.__name__, declare(function))


def of(function, dtypes=("float32",), **contract):
    operator = "elementwise_unary" if function in ("exp", "round", "neg", "sin", "rsqrt") else "activation"
    return kv.implementation(operator, dtypes=dtypes, only={"function": [function]}, **contract)


def convolution(**contract):
    return kv.implementation("convolution", **contract)


def relu(src):
    return np.maximum(src, 0)


def sums(src, matrix, border, border_value, accumulator=np.int32):
    widths = [(0, 0)] * (src.ndim - 2) + [(n // 2, n // 2) for n in matrix.shape]
    mode = {"constant_values": border_value} if border == "constant" else {"mode": "edge"}
    windows = sliding_window_view(np.pad(src, widths, **mode).astype(accumulator), src.shape[-2:], (-2, -1))
    total = np.zeros(src.shape, accumulator)
    for i, j in np.ndindex(matrix.shape):
        total += windows[..., i, j, :, :] * accumulator(matrix[i, j])
    return total


def divisor(matrix, scale):
    return scale or max(1, abs(int(matrix.sum())))


def stored(values, out_dtype):
    return np.clip(values, np.iinfo(out_dtype).min, np.iinfo(out_dtype).max).astype(out_dtype)


def convolve(src, matrix, scale=0, border="undefined", border_value=0, out_dtype="uint8", **how):
    return stored(
        np.trunc(sums(src, matrix, border, border_value, **how) / divisor(matrix, scale)), out_dtype
    )


# Shapes


@faulty("never written", of("relu", contiguous=True))
def drops_the_tail(src, *, out):
    body = src.size // 8 * 8
    out.reshape(-1)[:body] = relu(src.reshape(-1)[:body])


@faulty("vector tail", of("relu"))
def wrong_tail(src):
    result = relu(src)
    result[..., src.shape[-1] // 16 * 16 :] += 1
    return result


@faulty("", of("relu"))
def wrong_below_a_vector(src):
    return relu(src) if src.size >= 4 else src + 1


@faulty("", of("relu"))
def wrong_at_one_power_of_two(src):
    return src if src.shape[-1] == 2048 else relu(src)


@faulty("past a certain size", of("relu"))
def sixteen_bit_index(src):
    return relu(src.reshape(-1)[np.arange(src.size).astype(np.uint16)]).reshape(src.shape)


@faulty("leading axes", of("relu"))
def only_the_first_image(src):
    result = relu(src)
    if src.ndim > 2:
        result[1:] = result[:1]
    return result


@faulty("seams", convolution())
def tiles_without_halo(src, matrix, **params):
    result = convolve(src, matrix, **params)
    for left in range(0, src.shape[-1], 64):
        tile = convolve(src[..., left : left + 70], matrix, **params)
        result[..., left : left + 64] = tile[..., :64] if left else result[..., :64]
    return result


@faulty("", convolution())
def image_below_the_filter(src, matrix, **params):
    return convolve(src, matrix, **params) + (src.shape[-2] < matrix.shape[0] // 2)


@faulty("border", convolution())
def ignores_border_value(src, matrix, border_value, **params):
    return convolve(src, matrix, **params)


@faulty("", of("linear"))
def ignores_b_when_a_is_default(src, a, b):
    return f32(a) * src + f32(0 if a == 1 else b)


@faulty("", convolution())
def flips_only_7x3(src, matrix, **params):
    return convolve(src, matrix[::-1] if matrix.shape == (7, 3) else matrix, **params)


# Memory


def beyond(array, elements):
    """The element so many places after the array's last, or before its first."""
    corner = array[(slice(-1, None) if elements > 0 else slice(1),) * array.ndim].reshape(1)
    return as_strided(corner, (2,), (elements * array.itemsize,))[1:]


@faulty("writes outside", of("relu"))
def writes_past_the_end(src, *, out):
    out[...] = relu(src)
    beyond(out, 1)[0] = 0


@faulty("writes outside", of("relu"))
def writes_before_the_start(src, *, out):
    out[...] = relu(src)
    beyond(out, -1)[0] = 0


@faulty("writes outside", of("relu"))
def clears_the_row_padding(src, *, out):
    if out.ndim == 2:
        as_strided(out, (len(out) - 1, out.strides[0] // 4), out.strides)[...] = 0
    out[...] = relu(src)


@faulty("old output", of("relu"))
def scales_the_old_output_by_zero(src, *, out):
    out[...] = 0 * out + relu(src)


@faulty("strides", of("relu"))
def ignores_strides(src):
    return relu(as_strided(src, (src.size,), (4,))).reshape(src.shape)


@faulty("strides", of("relu"))
def reads_the_padding(src):
    result = relu(src)
    if src.ndim == 2 and len(src) > 1 and src.strides[0] > 4 * src.shape[1]:
        result[0, -1] += 0 * beyond(src[0], 1)[0]
    return result


@faulty("past the end", of("relu"))
def reads_past_the_end(src):
    float(beyond(src, 1)[0])
    return relu(src)


@faulty("alignment", of("relu", contiguous=True))
def assumes_alignment(src):
    start = src.ctypes.data // 16 * 16 if src.size % 4 == 0 else src.ctypes.data
    return relu(np.ctypeslib.as_array((ctypes.c_float * src.size).from_address(start))).reshape(src.shape)


@faulty("modifies an input", of("relu"))
def modifies_its_input(src):
    return np.maximum(src, 0, out=src)


@faulty("type", of("relu"))
def returns_float64(src):
    return relu(src.astype(np.float64))


@faulty("shape", of("relu"))
def returns_flat(src):
    return relu(src).ravel()


@faulty("returned None", of("relu"))
def forgets_to_return(src):
    relu(src)


@faulty("in place", of("hard_swish", in_place=True))
def not_in_place(src, *, out):
    out[...] = np.clip(src + 3, 0, 6) / 6
    out[...] = np.where(out == 0, 0, out * src)


# Values


@faulty("NaN", of("relu"))
def drops_nan(src):
    return np.fmax(src, 0)


@faulty("", of("relu"))
def drops_nan_in_the_tail(src):
    result = relu(src).reshape(-1)
    result[src.size // 4 * 4 :] = np.fmax(result[src.size // 4 * 4 :], 0)
    return result.reshape(src.shape)


@faulty("infinities", of("relu"))
def multiplies_by_a_mask(src):
    return src * (src > 0)


@faulty("zeros", of("sqrt"))
def root_by_reciprocal(src):
    return np.where(np.isposinf(src), src, src * (1 / np.sqrt(src)))


@faulty("subnormals", of("identity", ["float16"]))
def flushes_half_subnormals(src):
    return np.where(np.abs(src) < 2.0**-14, 0, src)


@faulty("overflows", of("soft_relu"))
def textbook_soft_relu(src):
    return np.log1p(np.exp(src))


@faulty("overflows", of("hard_swish"))
def multiplies_before_dividing(src):
    return np.where(src < -3, 0, src * np.clip(src + 3, 0, 6) / 6)


@faulty("accurate", of("elu"))
def cancels_near_zero(src):
    return np.where(src > 0, src, np.exp(src) - 1)


@faulty("accurate", of("gelu"))
def gelu_without_a_tail(src):
    return np.where(np.isneginf(src), 0, src / 2 * (1 + scipy.special.erf(src * f32(0.5**0.5))))


@faulty("", of("sin"))
def naive_range_reduction(src):
    return np.sin(np.fmod(src.astype(np.float64), 2 * np.pi)).astype(f32)


@faulty("ties", of("round"))
def rounds_ties_away(src):
    return np.copysign(np.floor(np.abs(src.astype(np.float64)) + 0.5), src).astype(f32)


@faulty("off by one", convolution())
def reciprocal_for_division(src, matrix, scale, border, border_value, out_dtype):
    total = sums(src, matrix, border, border_value)
    return stored(np.trunc(total * (1 / divisor(matrix, scale))), out_dtype)


@faulty("off by one", convolution())
def divides_towards_minus_infinity(src, matrix, scale, border, border_value, out_dtype):
    return stored(sums(src, matrix, border, border_value) // divisor(matrix, scale), out_dtype)


@faulty("saturates", convolution())
def wraps(src, matrix, scale, border, border_value, out_dtype):
    return (
        np.trunc(sums(src, matrix, border, border_value) / divisor(matrix, scale))
        .astype(int)
        .astype(out_dtype)
    )


@faulty("", convolution())
def int16_accumulator(src, matrix, **params):
    return convolve(src, matrix, **params, accumulator=np.int16)


@faulty("off by one", convolution())
def float32_accumulator(src, matrix, **params):
    return convolve(src, matrix, **params, accumulator=f32)


@faulty("off by one", of("logistic", ["uint8"]))
def quantizes_by_truncation(src, src_quant, dst_quant):
    real = 1 / (1 + np.exp((src_quant["offset"] - src.astype(f32)) * f32(src_quant["scale"])))
    return stored(np.trunc(real / f32(dst_quant["scale"])) + dst_quant["offset"], "uint8")


@faulty("", of("logistic"))
def all_zeros(src):
    return np.zeros_like(src)


@faulty("", of("rsqrt"))
def zero_for_small_results(src):
    return np.where(src > 1e30, 0, 1 / np.sqrt(src))


@faulty("", of("tanh"))
def copies_its_input(src):
    return src.copy()


# State

remembered = {}
calls = itertools.count()


@faulty("state", of("relu"))
def caches_by_address(src):
    if remembered.get("address", (None,))[0] is not src:
        remembered["address"] = src, relu(src)
    return remembered["address"][1]


@faulty("state", of("relu"))
def caches_by_shape(src):
    return remembered.setdefault(src.shape, relu(src))


@faulty("repeated runs differ", of("exp"))
def jitters_within_the_limit(src):
    result = np.exp(src.astype(np.float64)).astype(f32)
    return np.where(
        (result > 1) & (result < 2) & (next(calls) % 2 == 0), np.nextafter(result, f32(9)), result
    )


@faulty("threads=3", of("relu", settings={"threads": [1, 2, 3]}))
def splits_unevenly(src, *, out, threads):
    share = -(-len(src) // threads) if threads < 3 else len(src) // threads
    for first in range(0, share * threads, max(1, share)):
        out[first : first + share] = relu(src[first : first + share])


@faulty("raises ZeroDivisionError", of("relu"))
def raises(src):
    return relu(src) * (1 // (src.size // 8) >= 0)


# Correct


@correct(of("logistic"))
def textbook_logistic(src):
    return 1 / (1 + np.exp(-src))


@correct(of("logistic", ["float32", "float16"]))
def logistic_in_double(src):
    return scipy.special.expit(src.astype(np.float64)).astype(src.dtype)


@correct(of("swish"))
def textbook_swish(src, a):
    gate = 1 / (1 + np.exp(-f32(a) * src))
    return np.where(gate == 0, 0, src * gate)


@correct(of("gelu"))
def gelu_by_erfc(src):
    return np.where(np.isneginf(src), 0, src * (scipy.special.erfc(-src / np.sqrt(f32(2))) / 2))


@correct(of("hard_swish"))
def hard_swish_by_reciprocal(src):
    return np.where(src < -3, 0, src * np.clip(src * f32(1 / 6) + 0.5, 0, 1))


@correct(of("linear"))
def linear_in_two_roundings(src, a, b):
    return f32(a) * src + f32(b)


@correct(of("linear", ["float32", "float16"]))
def linear_fused(src, a, b):
    return (a * src.astype(np.float64) + b).astype(f32).astype(src.dtype)


@correct(of("tanh"))
def scaled_tanh(src, **params):
    return f32(params["a"]) * np.tanh(f32(params["b"]) * src)


@correct(of("soft_relu"))
def soft_relu_with_threshold(src):
    return np.where(src > 20, src, np.log1p(np.exp(src)))


@correct(of("rsqrt"))
def flushes_float_subnormals(src):
    src = np.where(np.abs(src) < 2.0**-126, np.copysign(0, src), src)
    return (1 / np.sqrt(src.astype(np.float64))).astype(f32)


@correct(of("neg", ["float32", "float16", "int32"]))
def loses_the_sign_of_zero(src):
    return 0 - src


@correct(of("elu", ["float16"]))
def elu_in_half_arithmetic(src):
    return np.where(src > 0, src, np.expm1(src))


@correct(of("logistic", ["uint8", "int8", "int16"]))
def quantizes_ties_to_even(src, src_quant, dst_quant):
    real = 1 / (1 + np.exp((src_quant["offset"] - src.astype(f32)) * f32(src_quant["scale"])))
    return stored(np.rint(real * f32(1 / dst_quant["scale"]) + dst_quant["offset"]), src.dtype)


@correct(of("relu", in_place=True))
def input_named_like_a_parameter(a, *, out):
    np.maximum(a, 0, out=out)


@correct(of("relu", contiguous=True, align=64, where=lambda case: case.src.shape[-1] % 16 == 0))
def narrow_contract(src, *, out):
    assert src.flags.c_contiguous and src.ctypes.data % 64 == out.ctypes.data % 64 == src.shape[-1] % 16 == 0
    np.maximum(src, 0, out=out)


@correct(of("relu", shapes=[(30, 50)]))
def fixed_size(src):
    return relu(src.reshape(1500)).reshape(30, 50)


@correct(convolution(only={"border": ["undefined"]}, where=lambda case: case.matrix.shape == (3, 5)))
def leaves_an_undefined_border_alone(src, matrix, *, scale, out_dtype, out):
    out[..., 1:-1, 2:-2] = convolve(src, matrix, scale, out_dtype=out_dtype)[..., 1:-1, 2:-2]


@correct(convolution())
def convolution_in_double(src, matrix, **params):
    return convolve(src, matrix, **params, accumulator=np.float64)


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_kernel_fails_for_the_right_reason(name, failures):
    kernel, cause = FAULTY[name]
    first = failures(kernel)[0]["failure"]
    assert cause in first["cause"] or (cause == "returned None" and cause in first["message"]), first


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_kernel_passes(name):
    records = kv.check(CORRECT[name])
    assert {each["status"] for each in records} == {"passed"}
    assert len(records) >= 9


@of("relu")
def dies(src):
    os.abort()


@of("relu", timeout=0.5)
def hangs(src):
    time.sleep(1000)


def test_a_crash_or_hang_is_a_verdict_and_the_next_kernel_is_still_checked():
    with pytest.raises(kv.CheckFailed) as raised:
        kv.check(dies, hangs, textbook_logistic)
    statuses = {}
    for record in raised.value.records:
        statuses.setdefault(record["implementation"], []).append(record["status"])
    assert statuses["dies"].count("crashed") == 3 and statuses["hangs"].count("crashed") == 1
    assert set(statuses["dies"]) == set(statuses["hangs"]) == {"crashed", "skipped"}
    assert set(statuses["textbook_logistic"]) == {"passed"}
    assert "Aborted" in str(raised.value) and "no answer within 0.5 s" in str(raised.value)


def test_a_failure_is_explained_shrunk_and_repeatable(failures):
    first = failures(sixteen_bit_index)[0]
    assert "worst at [" in first["failure"]["message"] and "limit 0" in first["failure"]["message"]
    size = np.prod([int(n) for n in first["failure"]["smallest"].partition("shape:")[2].split("x")])
    assert 65536 < size < 66000
    again = failures(sixteen_bit_index, case=first["case"])
    assert [each["failure"]["message"] for each in again] == [first["failure"]["message"]]


def test_a_kernel_declared_inside_a_test_is_the_one_that_runs(failures):
    def scaled(factor):
        return of("relu")(lambda src: relu(src) * f32(factor))

    assert kv.check(scaled(1))
    assert failures(scaled(2))
