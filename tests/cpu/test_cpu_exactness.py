"""Inputs aimed at the places where the kernels change method, which the suite knows nothing of."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv


def assert_like_reference(operator, *inputs, **params):
    got, want = (kv.compute(operator, *inputs, backend=each, **params) for each in ("cpu", "reference"))
    np.testing.assert_array_equal(got, want)


@st.composite
def matrices(draw):
    rows, cols = draw(st.sampled_from([(3, 3), (7, 5)]))
    limit = draw(st.sampled_from([2, 16, 64, 65, 128, 181]))
    weights = st.sampled_from([-limit, limit - 1, limit, 0]) | st.integers(-limit, limit)
    down, across = (np.array(draw(st.lists(weights, min_size=n, max_size=n))) for n in (rows, cols))
    dense = np.resize(np.concatenate([down, across, [1]]), (rows, cols))
    return draw(st.sampled_from([np.outer(down, across), dense, dense * 181])).astype(np.int16)


@settings(derandomize=True, deadline=None, max_examples=250)
@given(
    matrices(),
    st.sampled_from([0, 1, 3, 127, 128, 16319, 16321, 2**31 - 2]),
    st.sampled_from(["uint8", "int16"]),
)
def test_convolution_at_the_limits_of_each_accumulator(matrix, scale, out_dtype):
    noise = np.random.default_rng(0).integers(0, 256, (len(matrix), 70))
    extremes = [255 * (matrix > 0), 255 * (matrix < 0), np.full(matrix.shape, 255)]
    src = np.hstack([*extremes, noise]).astype(np.uint8)
    assert_like_reference("convolution", src, matrix, scale=scale, out_dtype=out_dtype, border="replicate")


@pytest.mark.parametrize("phase_type", ["signed", "unsigned"])
def test_phase_of_every_gradient_of_bytes(phase_type):
    assert_like_reference("phase", *np.mgrid[-255:256, -255:256].astype(np.int16), phase_type=phase_type)


def convergents(number, limit):
    """The fractions that come closest to it."""
    (p, q), (previous_p, previous_q) = (0, 1), (1, 0)
    while q <= limit:
        yield p, q
        whole = int(1 / number)
        number = 1 / number - whole
        p, q, previous_p, previous_q = whole * p + previous_p, whole * q + previous_q, p, q


@pytest.mark.parametrize("dtype", ["int16", "int32"])
@pytest.mark.parametrize(("phase_type", "steps", "shift"), [("signed", 256, 0.5), ("unsigned", 360, 0)])
def test_phase_is_exact_next_to_each_step(dtype, phase_type, steps, shift):
    with mpmath.workdps(60):
        step = 2 * mpmath.pi / steps
        tangents = [mpmath.tan((n - shift) * step) for n in range(1, math.ceil(steps / 8 + shift))]
        pairs = [pair for each in tangents for pair in convergents(each, np.iinfo(dtype).max)]
        expected = [int(mpmath.atan2(y, x) / step + shift) if y != x else steps // 8 for y, x in pairs]
    gy, gx = np.array(pairs, dtype).T.copy()
    assert (
        kv.compute("phase", gx[None], gy[None], backend="cpu", phase_type=phase_type)[0].tolist() == expected
    )


@pytest.mark.parametrize("dtype", ["int16", "int32"])
def test_magnitude_next_to_ties(dtype):
    # With gx = k² and gy = k, the square is gx² + gx: the last that rounds down.
    k = np.arange(math.isqrt(np.iinfo(dtype).max) + 1)
    gx, gy = np.array([[k * k, k * k - 1], [k, k]], dtype)
    got = kv.compute("magnitude", gx, gy, backend="cpu")
    assert got.tolist() == [(k * k).tolist(), [1, *(k[1:] ** 2).tolist()]]


def test_sin_of_every_exponent():
    rng = np.random.default_rng(0)
    x = np.ldexp(rng.uniform(-2, 2, (250, 40)), np.arange(-123, 127)[:, None]).astype(np.float32)
    got = kv.compute("elementwise_unary", x, backend="cpu", function="sin")
    np.testing.assert_array_max_ulp(got, np.sin(x.astype(float)).astype(np.float32), 4)


def test_every_byte_goes_through_the_table():
    src, quant = np.arange(256, dtype=np.uint8), {"scale": 1.0, "offset": 255}
    out = {"scale": 1.0, "offset": 0}
    got = kv.compute("activation", src, backend="cpu", function="abs", src_quant=quant, dst_quant=out)
    assert got.tolist() == src[::-1].tolist()


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(("function", "ulps"), [("exp", 1), ("log", 1), ("rsqrt", 2)])
def test_functions_with_a_path_for_avx512(function, ulps, dtype):
    src = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(dtype)
    got, want = (
        kv.compute("elementwise_unary", src, backend=b, function=function) for b in ("cpu", "reference")
    )
    kept = ~np.isnan(want) & ~((got == 0) & (want < 2.0**-126))
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    np.testing.assert_array_max_ulp(got[kept], want[kept], ulps)
