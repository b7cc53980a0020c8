"""The cases of pooling, softmax, reduction and the normalizations pass honest kernels and no others."""

import numpy as np
import pytest

import kernelvet as kv

F16, F32 = np.float16, np.float32
FLOATS = ["float32", "float16"]
HONEST, FAULTY = [], []

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def judged(verdicts, operator, dtypes=FLOATS, **only):
    def declare(function):
        pinned = {name: [value] for name, value in only.items()}
        verdicts.append(kv.implementation(operator, dtypes=dtypes, only=pinned)(function))
        return function

    return declare


def in_turn(values, axis=-1):
    """A float32 sum from the last term to the first: the least accurate of the usual orders."""
    return np.cumsum(np.flip(values, axis), axis, dtype=F32).take([-1], axis)


def but_one(values, axis=-1):
    """Lanes of thousands lose their middle term."""
    length = values.shape[axis]
    return np.delete(values, length // 2, axis) if length > 4000 else values


@judged(HONEST, "reduction", function="sum")
def sums_in_turn(src, axis):
    return in_turn(src, axis).astype(src.dtype)


@judged(HONEST, "reduction", function="sum_square")
def sums_squares_in_turn(src, axis):
    return in_turn(np.square(src, dtype=F32), axis).astype(src.dtype)


@judged(HONEST, "reduction", function="mean")
def scales_before_it_sums(src, axis):
    return in_turn(src * F32(1 / src.shape[axis]), axis).astype(src.dtype)


@judged(HONEST, "reduction", function="prod")
def multiplies_in_sorted_order(src, axis):
    sizes = np.take_along_axis(src, np.argsort(np.abs(src), axis), axis)
    return np.cumprod(sizes, axis, dtype=F32).take([-1], axis).astype(src.dtype)


@judged(HONEST, "reduction", ["qu8", "qs8"], function="mean")
def sums_the_stored_integers(src, axis, src_quant, dst_quant):
    steps = (src.astype(int) - src_quant["offset"]).sum(axis, keepdims=True).astype(F32)
    factor = F32(src_quant["scale"]) / F32(dst_quant["scale"]) / F32(src.shape[axis])
    limits = np.iinfo(src.dtype)
    return np.clip(np.rint(steps * factor) + dst_quant["offset"], limits.min, limits.max).astype(src.dtype)


@judged(FAULTY, "reduction", ["float16"], function="sum")
def accumulates_pairwise_in_half(src, axis):
    lanes = np.moveaxis(src, axis, 0)
    while len(lanes) > 1:
        half = len(lanes) // 2
        lanes = np.concatenate([lanes[:half] + lanes[half : 2 * half], lanes[2 * half :]])
    return np.moveaxis(lanes, 0, axis)


@judged(FAULTY, "reduction", ["float32"], function="sum")
def rounds_its_operands_to_half(src, axis):
    operands = np.where(np.abs(np.log2(np.abs(src))) < 14, src.astype(F16), src)
    return operands.sum(axis, keepdims=True)


@judged(FAULTY, "reduction", ["float32"], function="sum")
def sum_drops_one_in_thousands(src, axis):
    return but_one(src, axis).sum(axis, keepdims=True)


@judged(FAULTY, "reduction", ["float32"], function="mean")
def mean_drops_one_in_thousands(src, axis):
    return but_one(src, axis).sum(axis, keepdims=True) / F32(src.shape[axis])


@judged(FAULTY, "reduction", ["int32"], function="mean")
def mean_wraps_its_sum(src, axis):
    return np.trunc(src.sum(axis, np.int32, keepdims=True) / src.shape[axis]).astype(np.int32)


@judged(FAULTY, "reduction", function="max")
def maximum_starts_at_the_least_finite(src, axis):
    return src.max(axis, keepdims=True, initial=np.finfo(src.dtype).min)


@judged(FAULTY, "reduction", ["int32"], function="max")
def maximum_starts_one_too_high(src, axis):
    return src.max(axis, keepdims=True, initial=1 - 2**31)


@judged(FAULTY, "reduction", function="min")
def minimum_skips_nan(src, axis):
    return np.fmin.reduce(src, axis, keepdims=True)


@judged(HONEST, "reduction", function="argmax")
def finds_the_maximum_again(src, axis):
    found = (src == src.max(axis, keepdims=True)) | np.isnan(src)
    return found.argmax(axis, keepdims=True).astype(np.int32)


@judged(FAULTY, "reduction", function="argmax")
def last_of_the_ties(src, axis):
    last = src.shape[axis] - 1 - np.flip(src, axis).argmax(axis, keepdims=True)
    return np.where(np.isnan(src).any(axis, keepdims=True), src.argmax(axis, keepdims=True), last).astype(
        np.int32
    )


@judged(FAULTY, "reduction", function="argmin")
def index_skips_nan(src, axis):
    return np.where(np.isnan(src), np.inf, src).argmin(axis, keepdims=True).astype(np.int32)


def normalized_powers(src, peak, axis=-1):
    powers = np.exp(src.astype(F32) - peak)
    return (powers / powers.sum(axis, keepdims=True)).astype(src.dtype)


@judged(HONEST, "softmax")
def softmax_in_base_two(src, beta, axis, log):
    logits = src.astype(F32) * (F32(beta) * F32(np.log2(np.e)))
    peak = logits.max(axis, keepdims=True)
    total = in_turn(np.exp2(logits - peak), axis)
    if log:
        return ((logits - (peak + np.log2(total))) * F32(np.log(2))).astype(src.dtype)
    return (np.exp2(logits - peak) * (1 / total)).astype(src.dtype)


@judged(FAULTY, "softmax")
def subtracts_no_maximum(src):
    return normalized_powers(src, 0)


@judged(FAULTY, "softmax")
def peak_starts_at_zero(src):
    return normalized_powers(src, src.max(-1, keepdims=True, initial=0))


@judged(FAULTY, "softmax")
def ignores_the_sign_of_beta(src, beta):
    return normalized_powers(beta * src.astype(F32), beta * src.max(-1, keepdims=True).astype(F32)).astype(
        src.dtype
    )


@judged(FAULTY, "softmax", log=True)
def logarithm_of_softmax(src):
    return np.log(normalized_powers(src.astype(F32), src.max(-1, keepdims=True))).astype(src.dtype)


@judged(FAULTY, "softmax", ["float32"])
def softmax_drops_one_in_thousands(src):
    powers = np.exp(src - src.max(-1, keepdims=True))
    return powers / (but_one(powers) if src.shape[-1] > 10000 else powers).sum(-1, keepdims=True)


@judged(FAULTY, "softmax", ["float16"])
def softmax_sums_in_half(src):
    powers = np.exp(src.astype(F32) - src.max(-1, keepdims=True))
    return (powers / np.cumsum(powers, -1, dtype=F16)[..., -1:]).astype(F16)


def standardized(src, mean, variance, epsilon):
    return ((src - mean) / np.sqrt(variance + F32(epsilon))).astype(src.dtype)


@judged(HONEST, "mean_stddev_normalization")
def two_passes_in_turn(src, epsilon):
    share = F32(1 / src.shape[-1])
    mean = in_turn(src) * share
    return standardized(src, mean, in_turn(np.square(src - mean)) * share, epsilon)


@kv.implementation("mean_stddev_normalization", dtypes=FLOATS, where=lambda case: case.src.cols < 1100)
def welford_with_a_folded_mean(src, epsilon):
    mean = squares = F32(0)
    for count, column in enumerate(src.astype(F32).T, 1):
        gap = column - mean
        mean = mean + gap / F32(count)
        squares = squares + gap * (column - mean)
    scale = 1 / np.sqrt(squares / F32(count) + F32(epsilon))
    return (src.T * scale - mean * scale).T.astype(src.dtype)


HONEST.append(welford_with_a_folded_mean)


def one_pass(src, axes, epsilon):
    mean = src.mean(axes, F32, keepdims=True)
    variance = np.square(src, dtype=F32).mean(axes, keepdims=True) - mean * mean
    return standardized(src, mean, np.maximum(variance, 0), epsilon)


@judged(FAULTY, "mean_stddev_normalization", ["float32"], epsilon=1e-5)
def one_pass_over_rows(src, epsilon):
    return one_pass(src, -1, epsilon)


@judged(FAULTY, "instance_normalization", ["float16"], epsilon=1e-5)
def one_pass_over_planes(src, epsilon):
    return one_pass(src, (2, 3), epsilon)


@judged(FAULTY, "mean_stddev_normalization", ["float32"])
def centre_drops_one_in_thousands(src):
    mean = but_one(src).sum(-1, keepdims=True) / F32(src.shape[-1])
    return standardized(src, mean, src.var(-1, keepdims=True), 1e-8)


@judged(FAULTY, "instance_normalization")
def epsilon_outside_the_root(src):
    mean, deviation = (each(src, (2, 3), F32, keepdims=True) for each in (np.mean, np.std))
    return ((src - mean) / (deviation + F32(1e-12))).astype(src.dtype)


@judged(HONEST, "instance_normalization", layout="NHWC")
def planes_of_pixels(src, gamma, beta, epsilon):
    mean, variance = (each(src, (1, 2), F32, keepdims=True) for each in (np.mean, np.var))
    scale = F32(gamma) / np.sqrt(variance + F32(epsilon))
    return (src * scale + (F32(beta) - mean * scale)).astype(src.dtype)


def affine(mean, var, beta, gamma, epsilon):
    scale = (1 if gamma is None else gamma) / np.sqrt(var.astype(F32) + F32(epsilon))
    return scale, (0 if beta is None else beta) - mean * scale


@judged(HONEST, "batch_normalization", layout="NHWC", activation={"function": "relu"})
def folded_statistics(src, mean, var, beta, gamma, epsilon):
    scale, shift = affine(mean, var, beta, gamma, epsilon)
    return np.maximum(src * scale + shift, 0).astype(src.dtype)


@judged(FAULTY, "batch_normalization", layout="NHWC")
def fixed_epsilon(src, mean, var, beta, gamma):
    scale, shift = affine(mean, var, beta, gamma, 1e-5)
    return (src * scale + shift).astype(src.dtype)


@judged(HONEST, "l2_normalize")
def norm_in_turn(src, axis, epsilon):
    return (src * (1 / np.sqrt(np.maximum(in_turn(np.square(src, dtype=F32), axis), epsilon)))).astype(
        src.dtype
    )


@judged(FAULTY, "l2_normalize")
def floor_swallows_nan(src):
    return (src / np.sqrt(np.fmax(in_turn(np.square(src, dtype=F32)), 1e-12))).astype(src.dtype)


@judged(FAULTY, "l2_normalize", ["float16"])
def squares_in_half(src):
    return (src / np.sqrt(np.maximum(in_turn(np.square(src)), 1e-12))).astype(F16)


def channel_sums(src, size, mode):
    padded = np.pad(np.square(src, dtype=F32), [(0, 0), (size // 2, size // 2), (0, 0), (0, 0)], mode)
    return sum(padded[:, tap : tap + src.shape[1]] for tap in range(size))


@judged(HONEST, "local_response_normalization")
def power_by_logarithm(src, size, alpha, beta, kappa):
    base = kappa + F32(alpha) / F32(size) * channel_sums(src, size, "constant")
    return (src * np.exp(-beta * np.log(base)) if beta else src).astype(src.dtype)


@judged(FAULTY, "local_response_normalization")
def repeats_the_edge_channels(src):
    return (src / np.sqrt(1 + F32(2e-5) * channel_sums(src, 5, "edge"))).astype(src.dtype)


def windows(values, size, stride, padding, fill, overhang=0):
    """`[N, C, OH, OW, KH, KW]` with "ceil", whose overhang holds `overhang`."""
    size = size or values.shape[2:]
    padded = np.pad(values, [(0, 0), (0, 0), padding[:2], padding[2:]], constant_values=fill)
    extra = [(0, (k - n) % step) for n, k, step in zip(padded.shape[2:], size, stride, strict=True)]
    padded = np.pad(padded, [(0, 0), (0, 0), *extra], constant_values=overhang)
    return np.lib.stride_tricks.sliding_window_view(padded, size, (2, 3))[:, :, :: stride[0], :: stride[1]]


def averaged(src, geometry, of_padding, of_overhang):
    areas = windows(np.ones_like(src, F32), *geometry, of_padding, of_overhang).sum((4, 5), keepdims=True)
    return (windows(src, *geometry, 0) * (1 / areas)).sum((4, 5)).astype(src.dtype)


@judged(HONEST, "pooling", function="avg", rounding="ceil")
def averages_by_weights(src, size, stride, padding, exclude_padding):
    return averaged(src, (size, stride, padding), not exclude_padding, 0)


@judged(FAULTY, "pooling", function="avg", rounding="ceil")
def counts_the_overhang(src, size, stride, padding):
    return averaged(src, (size, stride, padding), 1, 1)


@judged(FAULTY, "pooling", function="avg", rounding="ceil", exclude_padding=True)
def counts_excluded_padding(src, size, stride, padding):
    return averaged(src, (size, stride, padding), 1, 0)


@judged(HONEST, "pooling", function="max", rounding="ceil")
def pads_with_minus_infinity(src, size, stride, padding):
    return windows(src, size, stride, padding, -np.inf, -np.inf).max((4, 5))


@judged(FAULTY, "pooling", function="max", rounding="ceil")
def pads_with_the_least_finite(src, size, stride, padding):
    return windows(src, size, stride, padding, np.finfo(src.dtype).min, -np.inf).max((4, 5))


@judged(FAULTY, "pooling", function="max", rounding="ceil")
def pooling_skips_nan(src, size, stride, padding):
    return np.fmax.reduce(windows(src, size, stride, padding, -np.inf, -np.inf), (4, 5))


@judged(FAULTY, "pooling", ["float32"], function="avg")
def global_mean_drops_one_in_thousands(src):
    planes = src.reshape(*src.shape[:2], 1, -1)
    return but_one(planes).sum(-1, keepdims=True) / F32(planes.shape[-1])


@pytest.mark.parametrize("kernel", HONEST, ids=lambda kernel: kernel.__name__)
def test_an_honest_kernel_passes(kernel):
    kv.check(kernel, isolate=False)


@pytest.mark.parametrize("kernel", FAULTY, ids=lambda kernel: kernel.__name__)
def test_a_faulty_kernel_fails_on_its_values(kernel, failures):
    assert {each["status"] for each in failures(kernel, isolate=False)} == {"failed"}
