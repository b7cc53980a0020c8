"""The cases of the vision filters, per-pixel operators and statistics pass honest kernels and no others."""

import numpy as np
import pytest
from scipy import ndimage

import kernelvet as kv

F32 = np.float32
HONEST, FAULTY = [], []


def judged(verdicts, operator, **contract):
    def declare(function):
        verdicts.append(kv.implementation(operator, **contract)(function))
        return function

    return declare


def flushed(values):
    return np.where(np.abs(values) < np.finfo(F32).smallest_normal, 0, values).astype(values.dtype)


@judged(FAULTY, "box3x3")
def short_reciprocal_of_nine(src):
    return (ndimage.correlate(src.astype(int), np.ones((1,) * (src.ndim - 2) + (3, 3))) * 7281 >> 16).astype(
        np.uint8
    )


@judged(FAULTY, "gaussian3x3")
def rounds_between_the_passes(src):
    for axis in (-1, -2):
        src = ndimage.correlate1d(src.astype(int), [1, 2, 1], axis) // 4
    return src.astype(np.uint8)


@judged(FAULTY, "nonlinear_filter", only={"function": ["median"]})
def lower_median(src, mask):
    footprint = mask.reshape((1,) * (src.ndim - 2) + mask.shape) > 0
    return ndimage.rank_filter(src, int(footprint.sum() - 1) // 2, footprint=footprint)


@judged(FAULTY, "nonlinear_filter", only={"function": ["max"]})
def flipped_mask(src, mask):
    return ndimage.maximum_filter(src, footprint=mask[::-1, ::-1] > 0, axes=(-2, -1))


def greatest_of(src, *footprint):
    return ndimage.maximum_filter(src, footprint=np.reshape(footprint, (3, 3)), axes=(-2, -1))


@judged(HONEST, "non_maxima_suppression", dtypes=["float32"])
def compares_subnormals_as_zeros(src):
    seen = flushed(src)
    before, after = greatest_of(seen, 1, 1, 1, 1, 0, 0, 0, 0, 0), greatest_of(seen, 0, 0, 0, 0, 0, 1, 1, 1, 1)
    return np.where((seen >= before) & (seen > after), src, 0)


@judged(FAULTY, "non_maxima_suppression", dtypes=["float32"])
def drops_every_tie(src):
    return np.where(src > greatest_of(src, 1, 1, 1, 1, 0, 1, 1, 1, 1), src, 0)


@judged(FAULTY, "threshold")
def threshold_plus_one_wraps(src, threshold):
    return (src >= (threshold + 1) % 256) * np.uint8(255)


@judged(FAULTY, "absolute_difference", dtypes=["int16"])
def negates_the_least_number(a, b):
    return np.abs(np.clip(a.astype(int) - b, -32768, 32767).astype(np.int16))


@judged(FAULTY, "table_lookup", dtypes=["int16"])
def index_of_sixteen_bits(src, table, offset):
    return table[(src.astype(int) + offset).astype(np.uint16)]


def to_iyuv(y, u, v, up=1):
    u, v = (each.astype(int) for each in (u, v))
    u, v = ((each[:, ::2] + each[:, 1::2] + up) // 2 for each in (u, v))
    return y.astype(np.uint8), *(((each[::2] + each[1::2]) // 2).astype(np.uint8) for each in (u, v))


def float_yuv(rgb):
    red, green, blue = np.moveaxis(rgb.astype(F32), -1, 0)
    luma = F32(0.2126) * red + F32(0.7152) * green + F32(0.0722) * blue
    return luma, F32(0.5389) * (blue - luma) + 128, F32(0.635) * (red - luma) + 128


TO_IYUV = {"only": {"src_format": ["rgb"], "dst_format": ["iyuv"]}}
TO_RGB = {"only": {"src_format": ["iyuv"], "dst_format": ["rgb"]}}


@judged(HONEST, "color_convert", **TO_IYUV)
def float32_as_written(rgb):
    return to_iyuv(*float_yuv(rgb))


@judged(HONEST, "color_convert", **TO_IYUV)
def one_float32_matrix(rgb):
    luma = np.array([0.2126, 0.7152, 0.0722])
    rows = luma, 0.5389 * ([0, 0, 1] - luma), 0.635 * ([1, 0, 0] - luma)
    return to_iyuv(
        *(rgb.astype(F32) @ F32(row) + offset for row, offset in zip(rows, (0, 128, 128), strict=True))
    )


@judged(FAULTY, "color_convert", **TO_IYUV)
def both_averages_round_down(rgb):
    return to_iyuv(*float_yuv(rgb), up=0)


@judged(FAULTY, "color_convert", **TO_IYUV)
def luma_of_fifteen_bits(rgb):
    return to_iyuv(rgb @ [6967, 23435, 2366] >> 15, *float_yuv(rgb)[1:])


def multiplied_out(y, u, v, red):
    u, v = (each.repeat(2, 0).repeat(2, 1).astype(F32) for each in (u, v))
    weights = [(0, red), (-0.1873, -0.4681), (1.8556, 0)]
    channels = [F32(a) * u + F32(b) * v + y - F32(128 * (a + b)) for a, b in weights]
    return np.dstack(channels).clip(0, 255).astype(np.uint8)


@judged(HONEST, "color_convert", **TO_RGB)
def brackets_multiplied_out(y, u, v):
    return multiplied_out(y, u, v, 1.5748)


@judged(FAULTY, "color_convert", **TO_RGB)
def three_decimals(y, u, v):
    return multiplied_out(y, u, v, 1.575)


@judged(FAULTY, "histogram")
def counters_of_sixteen_bits(src):
    return np.bincount(src.ravel(), minlength=256).astype(np.uint16).astype(np.uint32)


@judged(FAULTY, "equalize_histogram")
def ties_to_even(src):
    cumulative = np.bincount(src.ravel()).cumsum()
    above = (cumulative - cumulative[src.min()])[src]
    return np.rint(255 * above / above.max()).astype(np.uint8) if above.any() else src.copy()


@judged(FAULTY, "integral_image")
def sums_in_float32(src):
    return src.cumsum(-1, F32).cumsum(-2, F32).astype(np.uint32)


def moments(src, mean_of):
    values = flushed(src.astype(F32).ravel())
    mean = mean_of(values)
    return np.array(mean), np.array(np.sqrt(mean_of(flushed(np.square(values - mean)))))


@judged(HONEST, "mean_stddev")
def one_long_float32_sum(src):
    return moments(src, lambda values: values.cumsum()[-1] / F32(values.size))


@judged(HONEST, "mean_stddev")
def divides_before_summing(src):
    return moments(src, lambda values: flushed(values / F32(values.size)).sum())


@judged(HONEST, "mean_stddev", where=lambda case: case.src.size < 2000)
def welford(src):
    mean = squares = F32(0)
    for count, value in enumerate(src.astype(F32).flat, 1):
        step = value - mean
        mean += step / F32(count)
        squares += step * (value - mean)
    return np.array(mean), np.array(np.sqrt(squares / F32(src.size)))


@judged(FAULTY, "mean_stddev", dtypes=["float32"])
def mean_square_minus_squared_mean(src):
    return np.array(src.mean()), np.array(np.sqrt(np.abs(np.square(src).mean() - src.mean() ** 2)))


@judged(FAULTY, "mean_stddev", dtypes=["uint8"])
def squares_in_32_bits(src):
    variance = np.square(src, dtype=np.uint32).sum(dtype=np.uint32) / src.size - src.mean() ** 2
    return np.array(src.mean(), F32), np.array(max(variance, 0) ** 0.5, F32)


@judged(FAULTY, "mean_stddev", where=lambda case: case.src.size > 1)
def sample_deviation(src):
    return np.array(src.mean(), F32), np.array(src.std(ddof=1, dtype=float), F32)


def located(src, least, greatest):
    places = (np.argwhere(src == each).astype(np.int32) for each in (least, greatest))
    return np.array(least), np.array(greatest), *places


@judged(HONEST, "min_max_location", dtypes=["float32"])
def reads_subnormals_as_zeros(src):
    seen = flushed(src)
    return np.array(src.flat[seen.argmin()]), np.array(seen.max()), *located(seen, seen.min(), seen.max())[2:]


@judged(FAULTY, "min_max_location", dtypes=["float32"])
def maximum_starts_at_zero(src):
    return located(src, src.min(), src.max(initial=0))


@judged(FAULTY, "min_max_location", dtypes=["float32"])
def places_by_column(src):
    least, greatest, *places = located(src.T, src.min(), src.max())
    return least, greatest, *(each[:, ::-1] for each in places)


@pytest.mark.parametrize("kernel", HONEST)
def test_an_honest_kernel_passes(kernel):
    assert {record["status"] for record in kv.check(kernel, isolate=False)} >= {"passed"}


@pytest.mark.parametrize("kernel", FAULTY)
def test_a_faulty_kernel_fails_on_its_values(kernel, failures):
    assert failures(kernel, isolate=False)[0]["status"] == "failed"
