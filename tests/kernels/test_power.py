"""pow, which both backends compute themselves, at its special cases and at the ends of float32."""

import numpy as np
import pytest

import kernelvet as kv

pytestmark = pytest.mark.parametrize("backend", ["cpu", "cl"])

SIZES = [0, 1e-45, 1e-40, 0.5, 1 - 2**-24, 1, 1 + 2**-23, 2, 2.5, 3, 3e38, np.inf, np.nan]
LAST_FRACTIONS = [2**23 - 0.5, 2**23, 2**23 + 1, 2**24 - 1, 2**24, 2**24 + 2]


def assert_power(backend, x, y):
    x, y = (each.astype(np.float32) for each in np.broadcast_arrays(x, y))
    got = kv.compute("elementwise_binary", x, y, function="pow", backend=backend)
    with np.errstate(all="ignore"):
        expected = np.power(x, y, dtype=np.float64).astype(np.float32)
    flushed = (got == 0) & (np.abs(expected) < 2.0**-126)
    np.testing.assert_allclose(got[~flushed], expected[~flushed], rtol=2**-21, atol=2.0**-149)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("repeats", [1, 64], ids=["mixed vectors", "uniform vectors"])
def test_special_cases_are_those_of_c(backend, repeats):
    values = np.outer([1, -1], SIZES + LAST_FRACTIONS).ravel()
    assert_power(backend, *(np.repeat(each, repeats) for each in np.meshgrid(values, values)))


@pytest.mark.parametrize("end", [-126, 128])
def test_results_next_to_the_ends_of_the_range(backend, end):
    bases = np.array([[2], [3], [0.3], [1.01]], np.float32)
    assert_power(backend, bases, (end + np.linspace(-1e-3, 1e-3, 2001)) / np.log2(bases))
