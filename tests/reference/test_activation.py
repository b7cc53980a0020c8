"""The activation reference against mpmath and ONNX, and its special values and defaults."""

import math

import mpmath
import numpy as np
import pytest

import kernelvet as kv

INF, NAN = math.inf, math.nan
A, B = 1.75, 0.625

TEXTBOOK = {
    "logistic": lambda x: 1 / (1 + mpmath.exp(-x)),
    "tanh": lambda x: A * mpmath.tanh(B * x),
    "relu": lambda x: max(0, x),
    "bounded_relu": lambda x: min(A, max(0, x)),
    "lu_bounded_relu": lambda x: min(A, max(B, x)),
    "leaky_relu": lambda x: x if x > 0 else A * x,
    "soft_relu": lambda x: mpmath.log(1 + mpmath.exp(x)),
    "elu": lambda x: x if x > 0 else A * (mpmath.exp(x) - 1),
    "abs": abs,
    "square": lambda x: x * x,
    "sqrt": lambda x: mpmath.sqrt(x) if x >= 0 else NAN,
    "linear": lambda x: A * x + B,
    "identity": lambda x: x,
    "hard_swish": lambda x: x * min(max(x + 3, 0), 6) / 6,
    "swish": lambda x: x / (1 + mpmath.exp(-A * x)),
    "gelu": lambda x: x * (1 + mpmath.erf(x / mpmath.sqrt(2))) / 2,
}


def activation(values, function, dtype=np.float32, **params):
    return kv.compute("activation", np.array(values, dtype), function=function, backend="reference", **params)


@pytest.mark.parametrize("function", TEXTBOOK)
def test_it_is_the_textbook_formula_rounded_once(function):
    rng = np.random.default_rng(0)
    sizes = [
        *2 ** rng.uniform(-149, 60, 60),
        *rng.uniform(0, 8, 40),
        *rng.uniform(8, 110, 20),
        1e-10,
        10,
        1000,
    ]
    values = np.float32([*sizes, *np.negative(sizes)])
    with mpmath.workprec(300):  # Enough for 1 + x to keep the smallest float32.
        expected = np.float32([float(TEXTBOOK[function](mpmath.mpf(float(x)))) for x in values])
    np.testing.assert_array_equal(activation(values, function, a=A, b=B), expected)


SPECIAL = {
    "logistic": (0, 1, 0.5),
    "tanh": (-1, 1, -0.0),
    "relu": (0, INF, 0),
    "bounded_relu": (0, 6, 0),
    "lu_bounded_relu": (-1, 1, -0.0),
    "leaky_relu": (-INF, INF, -0.0),
    "soft_relu": (0, INF, math.log(2)),
    "elu": (-1, INF, -0.0),
    "abs": (INF, INF, 0),
    "square": (INF, INF, 0),
    "sqrt": (NAN, INF, -0.0),
    "linear": (-INF, INF, 0),
    "identity": (-INF, INF, -0.0),
    "hard_swish": (-0.0, INF, -0.0),
    "swish": (-0.0, INF, -0.0),
    "gelu": (-0.0, INF, -0.0),
}
"""At -inf, +inf and -0, with the default factors."""


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("function", SPECIAL)
def test_special_values(function, dtype):
    got = activation([-INF, INF, -0.0, NAN], function, dtype)
    assert repr(got.tolist()) == repr(np.array([*SPECIAL[function], NAN], dtype).tolist())


def test_negative_factors_take_the_limit():
    assert activation([-INF, INF], "swish", a=-1).tolist() == [-INF, 0]
    assert activation([-INF, INF], "tanh", a=2, b=-1).tolist() == [2, -2]
    assert activation([-INF], "leaky_relu", a=-1).tolist() == [INF]


def test_only_a_true_overflow_is_infinite():
    assert activation([255, 256], "square", np.float16).tolist() == [65024, INF]
    assert activation([65504], "soft_relu", np.float16).tolist() == [65504]


def test_factors_are_float32_for_float16_too():
    assert activation([1000], "linear", np.float16, a=1 + 2**-12, b=-1000).tolist() == [1000 * 2**-12]


def test_the_quantized_path():
    quant = {"scale": 0.5, "offset": 100}
    assert activation([0, 100, 103, 255], "relu", np.uint8, src_quant=quant).tolist() == [100, 100, 103, 255]
    halved = activation([99, 101, 255], "linear", np.uint8, a=0.5, src_quant=quant)
    assert halved.tolist() == [99, 101, 178], "ties go away from zero"
    roots = activation([96, 108], "sqrt", np.uint8, src_quant=quant, dst_quant={"scale": 1, "offset": 9})
    assert roots.tolist() == [9, 11], "NaN gives the offset"


ONNX = {
    "Sigmoid": "logistic",
    "Tanh": "tanh",
    "Relu": "relu",
    "LeakyRelu": "leaky_relu",
    "Softplus": "soft_relu",
    "Elu": "elu",
    "Abs": "abs",
    "Sqrt": "sqrt",
    "HardSwish": "hard_swish",
    "Swish": "swish",
    "Gelu": "gelu",
    "Clip": "lu_bounded_relu",
}


@pytest.mark.parametrize("kind", ONNX)
def test_onnx(onnx_cases, kind):
    checked = 0
    for case in onnx_cases(kind):
        src, *bounds = case.inputs
        params = {"a": case.attributes.get("alpha")}
        if kind == "Clip":
            low, high = (
                limit if bound is None else float(bound)
                for bound, limit in zip([*bounds, None, None], (-1e38, 1e38), strict=False)
            )
            params = {"a": high, "b": min(low, high)}
        if src.dtype == np.float32 and case.attributes.get("approximate") != "tanh":
            # ONNX evaluates the textbook forms in float32, where they cancel against 1.
            np.testing.assert_allclose(activation(src, ONNX[kind], **params), case.outputs[0], 1e-6, 3e-7)
            checked += 1
    assert checked
