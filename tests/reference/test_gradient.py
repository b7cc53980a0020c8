"""derivative, magnitude and phase against OpenCV, exact integers and mpmath."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import kernelvet as kv

ENDS = [-(2**31), 1 - 2**31, -46341, -1, 0, 1, 46341, 2**31 - 1]


def polar(name, pairs, dtype=np.int32, backend="reference", **params):
    gx, gy = np.array(pairs, dtype).T[:, None]
    return kv.compute(name, gx, gy, backend=backend, **params)[0].tolist()


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (17, 23)])
@pytest.mark.parametrize("border", ["constant", "replicate"])
def test_derivative_is_opencvs_narrowest_sobel(shape, border):
    cv2 = pytest.importorskip("cv2")
    src = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    framed = cv2.copyMakeBorder(src, 1, 1, 1, 1, getattr(cv2, f"BORDER_{border.upper()}"), value=200)
    gradient = kv.compute("derivative", src, backend="reference", border=border, border_value=200)
    for got, order in zip(gradient, [(1, 0), (0, 1)], strict=True):
        np.testing.assert_array_equal(
            got, cv2.Sobel(framed, cv2.CV_16S, *order, ksize=1)[1:-1, 1:-1], strict=True
        )


def test_magnitude_follows_exact_integers():
    rng = np.random.default_rng(0)
    near_ties = [(n * n - step, n) for n in (2, 3, 181, 8193, 30000, 46340) for step in (0, 1)]
    pairs = [
        *itertools.product(ENDS, repeat=2),
        *near_ties,
        *rng.integers(-(2**31), 2**31, (500, 2)).tolist(),
    ]
    lengths = [(math.isqrt(4 * (x * x + y * y)) + 1) // 2 for x, y in pairs]
    assert polar("magnitude", pairs) == [min(each, 2**31 - 1) for each in lengths]
    assert polar("magnitude", pairs, norm="l1") == [min(abs(x) + abs(y), 2**31 - 1) for x, y in pairs]


@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_int16_magnitude_saturates(norm):
    assert (
        polar("magnitude", [(-32768, 0), (-32768, -32768), (0, -32767)], np.int16, norm=norm) == [32767] * 3
    )


def exact_phases(x, y):
    with mpmath.workprec(200):
        turns = mpmath.atan2(y, x) / mpmath.pi
        signed = int(mpmath.floor(128 * (turns + 2 * (turns < 0)) + 0.5)) % 256
        # Multiples of 45 degrees must not fall short by mpmath's own rounding.
        return signed, int(mpmath.floor(180 * (turns + (turns < 0)) + mpmath.mpf(2) ** -150))


def assert_exact_phases(pairs, backend="reference"):
    signed, unsigned = map(list, zip(*itertools.starmap(exact_phases, pairs), strict=True))
    assert polar("phase", pairs, backend=backend) == signed
    assert polar("phase", pairs, backend=backend, phase_type="unsigned") == unsigned


def test_phase_follows_mpmath():
    random = np.random.default_rng(0).integers(-300, 300, (300, 2)).tolist()
    assert_exact_phases([*itertools.product(ENDS, repeat=2), *random])


@pytest.mark.parametrize("largest", [2**15 - 1, 2**31 - 1])
@pytest.mark.parametrize("backend", ["reference", "cpu", "cl"])
def test_phase_is_exact_at_the_closest_approaches_to_its_steps(backend, largest):
    """The best fraction for a step's tangent is the hardest pair of integers that there is."""
    pairs = []
    with mpmath.workprec(200):
        for step in [*(mpmath.mpf(n) / 180 for n in range(1, 45)), *((n + 0.5) / 128 for n in range(32))]:
            tangent = Fraction(int(mpmath.tan(step * mpmath.pi) * 2**190), 2**190).limit_denominator(largest)
            y, x = tangent.as_integer_ratio()
            pairs += [(x, y), (y, x), (-x, y), (y, -x), (-x, -y)]
    assert_exact_phases(pairs, backend)


def test_phase_quirks_and_decisions():
    compass = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (0, 0)]
    assert polar("phase", compass) == [0, 32, 64, 96, 128, 160, 192, 224, 0]
    assert polar("phase", compass, phase_type="unsigned") == [0, 45, 90, 135, 180, 45, 90, 135, 0]
    assert polar("phase", [(-152, -163), (163, -152), (-185, -26)], phase_type="unsigned") == [46, 136, 7]
