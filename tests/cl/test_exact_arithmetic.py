"""The places where a kernel's shortcut is exact only by a proof: inputs that random cases would not meet."""

import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kernelvet as kv
from implementations.cl.indices import length_argument


def nearest_fractions(value):
    """The convergents that fit int32: no smaller integers come closer to `value`."""
    (p0, q0), (p, q) = (0, 1), (1, 0)
    while True:
        whole = int(value)
        (p0, q0), (p, q) = (p, q), (whole * p + p0, whole * q + q0)
        if q >= 2**31:
            return
        yield p, q
        value = 1 / (value - whole)


@pytest.mark.parametrize(("phase_type", "steps", "shift"), [("signed", 128, 0.5), ("unsigned", 180, 0)])
def test_phase_is_exact_next_to_every_step(phase_type, steps, shift):
    with mpmath.workdps(60):
        tangents = [mpmath.tan(mpmath.pi * (k - shift) / steps) for k in range(1, steps // 4 + bool(shift))]
        pairs = [pair for tangent in tangents for pair in nearest_fractions(tangent) if pair[0] != pair[1]]
        pairs += [(x, y) for y, x in pairs if y]
        expected = [int(mpmath.atan2(y, x) / mpmath.pi * steps + shift) for y, x in pairs]
    gy, gx = np.array(pairs, np.int32).T[:, None]
    assert kv.compute("phase", gx, gy, phase_type=phase_type, backend="cl")[0].tolist() == expected


@pytest.mark.parametrize(("dtype", "largest"), [(np.int16, 181), (np.int32, 46340)])
def test_magnitude_rounds_rightly_next_to_a_half(dtype, largest):
    # The root of n^4 + n^2 is just below n^2 + 1/2, and that of (n^2 - 1)^2 + n^2 just above n^2 - 1/2.
    n = np.arange(1, largest + 1, dtype=dtype)
    result = kv.compute("magnitude", np.stack([n * n, n * n - 1]), np.stack([n, n]), backend="cl")
    np.testing.assert_array_equal(result, [n * n, n * n])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(-127, 127) | st.integers(-32768, 32767), st.integers(1, 255), st.integers(-1, 1))
@example(weight=0, pixel=1, miss=1)
@example(weight=32767, pixel=255, miss=1)
def test_convolution_divides_exactly_next_to_a_multiple(weight, pixel, miss):
    src = np.broadcast_to(np.arange(256, dtype=np.uint8)[:, None, None], (256, 1, 1))
    matrix = np.full((3, 3), weight, np.int16)
    sums = 9 * weight * src.astype(np.int64)
    for scale in {max(1, abs(9 * weight * pixel) + miss), max(1, abs(weight) + miss), pixel, 2**31 - 2}:
        for dtype in ("uint8", "int16"):
            expected = (np.sign(sums) * (abs(sums) // scale)).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            options = {"scale": scale, "border": "replicate", "out_dtype": dtype}
            np.testing.assert_array_equal(
                kv.compute("convolution", src, matrix, backend="cl", **options), expected
            )


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 2**12) | st.integers(1, 2**62), st.integers(0, 2**63 - 1), st.booleans())
@example(length=7, point=2**63 - 1, before_a_multiple=True)
def test_a_length_divides_by_its_product_and_shift(length, point, before_a_multiple):
    point = max(0, point - point % length - 1) if before_a_multiple else point
    _, multiplier, shift = length_argument(length).view(np.uint64).tolist()
    assert 2 * point * multiplier >> 64 >> shift == point // length


def test_every_pair_of_bytes_compares_rightly():
    a, b = np.indices((256, 256), np.uint8)
    np.testing.assert_array_equal(
        kv.compute("absolute_difference", a, b, backend="cl"), abs(a - b.astype(int))
    )
    np.testing.assert_array_equal(
        kv.compute("comparison", a, b, function="less", backend="cl"), 255 * (a < b)
    )
