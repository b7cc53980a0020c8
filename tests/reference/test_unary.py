"""The elementwise_unary reference against mpmath and ONNX, and its special values."""

import math

import mpmath
import numpy as np
import pytest

import kernelvet as kv

INF, NAN = math.inf, math.nan


def unary(values, function, dtype=np.float32, **params):
    src = np.array(values, dtype)
    return kv.compute("elementwise_unary", src, function=function, backend="reference", **params)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("function", "exact"),
    [("rsqrt", lambda x: 1 / mpmath.sqrt(x)), ("exp", mpmath.exp), ("sin", mpmath.sin), ("log", mpmath.log)],
)
def test_it_is_the_exact_function_rounded_once(function, exact, dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    values = 2 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 0.01, 200)
    if function in ("exp", "sin"):
        values = [*values * rng.choice([-1, 1], 200), *rng.uniform(-110, 95, 100), *np.arange(50) * math.pi]
    values = np.array(values, dtype)
    with mpmath.workprec(100), np.errstate(over="ignore"):
        expected = np.array([float(min(exact(mpmath.mpf(float(x))), 1e300)) for x in values], dtype)
    np.testing.assert_array_equal(unary(values, function, dtype), expected)


SPECIAL = {
    "rsqrt": (NAN, -INF, INF, 0),
    "exp": (0, 1, 1, INF),
    "neg": (INF, 0, -0.0, -INF),
    "sin": (NAN, -0.0, 0, NAN),
    "abs": (INF, 0, 0, INF),
    "log": (NAN, -INF, -INF, INF),
    "round": (-INF, -0.0, 0, INF),
}
"""At -inf, -0, +0 and +inf."""


@pytest.mark.parametrize("function", SPECIAL)
def test_special_values(function):
    got = unary([-INF, -0.0, 0, INF, NAN], function)
    assert repr(got.tolist()) == repr([*map(float, SPECIAL[function]), NAN])


def test_round_takes_ties_to_even_and_keeps_the_sign():
    assert (
        repr(unary([-0.3, 0.5, 1.5, -2.5, 2**23 + 1], "round").tolist())
        == "[-0.0, 0.0, 2.0, -2.0, 8388609.0]"
    )


@pytest.mark.parametrize("function", ["neg", "abs"])
def test_the_lowest_int32_wraps(function):
    assert unary([-(2**31), 1 - 2**31], function, np.int32).tolist() == [-(2**31), 2**31 - 1]


def test_quantized_infinities_saturate_and_nan_gives_the_offset():
    quants = {"src_quant": {"scale": 1}, "dst_quant": {"scale": 1, "offset": 5}}
    assert unary([0, -1], "rsqrt", np.int8, **quants).tolist() == [127, 5]
    assert unary([0, -1], "log", np.int8, **quants).tolist() == [-128, 5]
    assert unary([22, 127], "exp", np.int8, **quants).tolist() == [127, 127]


@pytest.mark.parametrize("kind", ["Exp", "Neg", "Sin", "Abs", "Log", "Round"])
def test_onnx(onnx_cases, kind):
    cases = [case for case in onnx_cases(kind) if case.inputs[0].dtype == np.float32]
    assert cases
    for case in cases:  # ONNX takes its values from NumPy's float32 functions, which are within 4 ULP.
        np.testing.assert_array_max_ulp(unary(case.inputs[0], kind.lower()), case.outputs[0], 4)
