"""The cases of the products pass honest kernels, and catch the faults that a loose tolerance lets by."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import erfc, expit

import kernelvet as kv

F32 = np.float32
HONEST, FAULTY = [], []
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def judged(verdicts, operator, **contract):
    def declare(function):
        verdicts.append(kv.implementation(operator, **contract)(function))
        return function

    return declare


def keeping(bits, values):
    """Rounded to so many bits of fraction: TF32 keeps 10, and bfloat16 7."""
    fraction, exponent = np.frexp(values.astype(F32))
    return np.ldexp(np.rint(fraction * 2 ** (bits + 1)), exponent - bits - 1)


def in_blocks(a, b, size, accumulator=F32):
    """From the last terms to the first, with the running sum rounded to `accumulator`."""
    total = accumulator(0)
    for k in reversed(range(0, a.shape[-1], size)):
        total = total + (a[..., k : k + size].astype(F32) @ b[..., k : k + size, :].astype(F32)).astype(
            accumulator
        )
    return total


@judged(HONEST, "gemm")
def scales_first_and_sums_backwards(a, b, c, alpha, beta):
    product = in_blocks(F32(alpha) * a.astype(F32), b, 7)
    return (product if c is None or beta == 0 else F32(beta) * c.astype(F32) + product).astype(a.dtype)


@judged(FAULTY, "gemm", dtypes=["float32"], where=lambda case: case.a.shape[-1] > 1000)
def tf32_on_long_sums(a, b, c):
    return keeping(10, a) @ keeping(10, b) + (F32(0) if c is None else c)


@judged(FAULTY, "gemm", dtypes=["float16"])
def bfloat16_second_operand(a, b, c):
    return (a.astype(F32) @ keeping(7, b) + (0 if c is None else c)).astype(a.dtype)


@judged(FAULTY, "gemm", dtypes=["float16"])
def half_accumulator(a, b, c):
    return (in_blocks(a, b, 64, np.float16).astype(F32) + (0 if c is None else c)).astype(a.dtype)


@judged(FAULTY, "gemm", dtypes=["float32"])
def drops_one_term_in_thousands(a, b, c):
    return np.where(np.arange(a.shape[-1]) == 4000, 0, a) @ b + (F32(0) if c is None else c)


@judged(FAULTY, "gemm", dtypes=["float32"])
def multiplies_c_by_zero(a, b, c, beta):
    return a @ b + (F32(0) if c is None else F32(beta) * c)


def lowp_sums(a, b, bias, a_offset, b_offset, raw=np.matmul):
    """The raw products, with the zero points taken out afterwards."""
    a, b = a.astype(np.int64), b.astype(np.int64)
    corrections = b_offset * (a - a_offset).sum(-1, keepdims=True) + a_offset * b.sum(-2, keepdims=True)
    return raw(a, b) - corrections + (0 if bias is None else bias)


def rounded_twice(acc, multiplier, shift):
    saturated = np.clip(acc * 2.0 ** np.maximum(-shift, 0), -(2**31), 2**31 - 1).astype(np.int64)
    high = (2 * saturated * multiplier + 2**31) // 2**32 / 2.0 ** np.maximum(shift, 0)
    return np.trunc(high + np.copysign(0.5, high))


def rounded_once(acc, multiplier, shift):
    real = acc * (multiplier / 2.0 ** (31 + shift))
    return np.trunc(real + np.copysign(0.5, real))


def staged(acc, stage, rounded):
    if stage is None:
        return acc.astype(np.int32)
    value = rounded(acc, np.array(stage["multiplier"]), np.array(stage["shift"])) + stage["offset"]
    limits = np.iinfo(stage["dtype"])
    return value.clip(stage["min"], stage["max"]).clip(limits.min, limits.max).astype(limits.dtype)


@judged(HONEST, "gemm_lowp")
def corrects_for_the_zero_points(a, b, bias, a_offset, b_offset, output_stage):
    return staged(lowp_sums(a, b, bias, a_offset, b_offset), output_stage, rounded_twice)


@judged(FAULTY, "gemm_lowp")
def rounds_once(a, b, bias, a_offset, b_offset, output_stage):
    return staged(lowp_sums(a, b, bias, a_offset, b_offset), output_stage, rounded_once)


@judged(FAULTY, "gemm_lowp", dtypes=["int8"])
def saturates_pairs_to_16_bits(a, b, bias):
    def raw(a, b):
        pairs = (a[..., k : k + 2] @ b[..., k : k + 2, :] for k in range(0, a.shape[-1], 2))
        return sum(each.clip(-32768, 32767) for each in pairs)

    return lowp_sums(a, b, bias, 0, 0, raw).astype(np.int32)


@judged(FAULTY, "gemm_lowp", dtypes=["uint8"])
def float_accumulator(a, b, bias):
    return lowp_sums(a, b, bias, 0, 0, lambda a, b: in_blocks(a, b, 64).astype(np.int64)).astype(np.int32)


def dense(src, weights, bias):
    return in_blocks(src.reshape(len(src), -1), weights.T, 50) + (F32(0) if bias is None else bias)


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "logistic": expit,
    "sqrt": np.sqrt,
    "square": np.square,
    "gelu": lambda x: np.where(x == -np.inf, 0, x * (erfc(x * F32(-(0.5**0.5))) / 2)),
}


@judged(HONEST, "fully_connected", only={"activation": [{"function": name} for name in ACTIVATIONS]})
def activates_in_float32(src, weights, bias, activation):
    return ACTIVATIONS[activation["function"]](dense(src, weights, bias)).astype(src.dtype)


@judged(FAULTY, "fully_connected", dtypes=["float32"], only={"activation": [{"function": "gelu"}]})
def fuses_the_tanh_fit_of_gelu(src, weights, bias):
    x = dense(src, weights, bias).astype(float)
    return np.where(x < -30, 0, x / 2 * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))).astype(F32)


@judged(FAULTY, "fully_connected", dtypes=["float16"], only={"activation": [{"function": "square"}]})
def rounds_before_the_activation(src, weights, bias):
    return np.square(dense(src, weights, bias).astype(np.float16))


def windows(src, size, stride, padding, dilation=(1, 1)):
    """`[N, C, OH, OW, KH, KW]` out of the zero-padded input."""
    padded = np.pad(src, [(0, 0), (0, 0), padding[:2], padding[2:]])
    spans = [(side - 1) * step + 1 for side, step in zip(size, dilation, strict=True)]
    return sliding_window_view(padded, spans, (2, 3))[
        :, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]
    ]


def unfolded(src, weights, *placement):
    columns = windows(src, weights.shape[2:], *placement).transpose(0, 2, 3, 1, 4, 5)
    return np.moveaxis(columns.reshape(*columns.shape[:3], -1) @ weights.reshape(len(weights), -1).T, -1, 1)


def biased(sums, bias):
    return sums if bias is None else sums + bias[:, None, None]


@judged(HONEST, "conv2d")
def im2col(src, weights, bias, stride, padding, dilation):
    return biased(unfolded(src.astype(F32), weights.astype(F32), stride, padding, dilation), bias).astype(
        src.dtype
    )


@judged(FAULTY, "conv2d", dtypes=["float32"])
def tf32_weights(src, weights, bias):
    return biased(unfolded(src, keeping(10, weights), [1, 1], [0] * 4), bias)


@judged(FAULTY, "conv2d", dtypes=["float32"])
def no_bias_where_the_filter_meets_only_padding(src, weights, bias, padding):
    met = windows(np.ones_like(src[:, :1]), weights.shape[2:], [1, 1], padding).any((4, 5))
    return np.where(met, im2col(src, weights, bias, [1, 1], padding, [1, 1]), 0)


def quantized_conv(src, weights, bias, padding, quants, rounded, pad_first=False):
    src_quant, weights_quant, dst_quant = quants
    if pad_first:
        src, padding = np.pad(src, [(0, 0), (0, 0), padding[:2], padding[2:]]), [0] * 4
    operands = src.astype(float) - src_quant["offset"], weights.astype(float) - weights_quant["offset"]
    acc = biased(unfolded(*operands, [1, 1], padding), bias)
    real = F32(src_quant["scale"]) * F32(weights_quant["scale"]) / F32(dst_quant["scale"])
    fraction, exponent = np.frexp(np.reshape(real, (-1, 1, 1)).astype(float))
    stage = {"dtype": src.dtype, "multiplier": (fraction * 2**31).astype(np.int64), "shift": -exponent}
    return staged(acc, stage | {"offset": dst_quant["offset"], "min": -128, "max": 255}, rounded)


@judged(HONEST, "conv2d", dtypes=["qu8", "qs8"])
def integer_path(src, weights, bias, padding, src_quant, weights_quant, dst_quant):
    return quantized_conv(src, weights, bias, padding, (src_quant, weights_quant, dst_quant), rounded_twice)


@judged(FAULTY, "conv2d", dtypes=["qs8"])
def requantizes_in_floats(src, weights, bias, src_quant, weights_quant, dst_quant):
    return quantized_conv(src, weights, bias, [0] * 4, (src_quant, weights_quant, dst_quant), rounded_once)


@judged(FAULTY, "conv2d", dtypes=["qu8"])
def pads_with_a_raw_zero(src, weights, bias, padding, src_quant, weights_quant, dst_quant):
    quants = src_quant, weights_quant, dst_quant
    return quantized_conv(src, weights, bias, padding, quants, rounded_twice, pad_first=True)


def per_channel(src, weights, bias, *placement):
    products = windows(src.astype(F32), weights.shape[1:], *placement) * weights[:, None, None]
    return biased(products.sum((4, 5)), bias).astype(src.dtype)


@judged(HONEST, "depthwise_conv2d")
def repeats_the_channels(src, weights, bias, stride, padding, dilation, depth_multiplier):
    return per_channel(np.repeat(src, depth_multiplier, 1), weights, bias, stride, padding, dilation)


@judged(FAULTY, "depthwise_conv2d", dtypes=["float32"])
def tiles_the_channels(src, weights, bias, depth_multiplier):
    return per_channel(np.tile(src, (1, depth_multiplier, 1, 1)), weights, bias, [1, 1], [0] * 4)


@judged(HONEST, "deconv2d")
def inserts_zeros(src, weights, bias, stride, padding):
    (batch, channels, height, width), (rows, cols) = src.shape, weights.shape[2:]
    spread = np.zeros((batch, channels, (height - 1) * stride[0] + 1, (width - 1) * stride[1] + 1), src.dtype)
    spread[:, :, :: stride[0], :: stride[1]] = src
    margins = [side - 1 - each for side, each in zip((rows, rows, cols, cols), padding, strict=True)]
    return im2col(spread, weights[:, :, ::-1, ::-1], bias, [1, 1], margins, [1, 1])


@judged(FAULTY, "deconv2d", dtypes=["float32"])
def crops_the_wrong_sides(src, weights, bias, padding):
    top, bottom, left, right = padding
    return inserts_zeros(src, weights, bias, [1, 1], [bottom, top, right, left])


@pytest.mark.parametrize("kernel", HONEST)
def test_an_honest_kernel_passes(kernel):
    assert sum(record["status"] == "passed" for record in kv.check(kernel, isolate=False)) >= 40


@pytest.mark.parametrize("kernel", FAULTY)
def test_a_faulty_kernel_gives_wrong_values(kernel, failures):
    first, *_ = failures(kernel, isolate=False)
    assert "elements of dst" in first["failure"]["message"], first
