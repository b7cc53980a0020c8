"""The references of pooling, softmax, reduction and the normalizations, beside ONNX's and the definitions."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv

F32, INF, NAN = np.float32, math.inf, math.nan


def reference(operator, *inputs, **params):
    return kv.compute(operator, *inputs, backend="reference", **params)


def assert_agrees(case, result):
    expected = case.outputs[0]
    limits = (2e-3, 2e-3) if expected.dtype == np.float16 else (1e-4, 1e-5)
    np.testing.assert_allclose(result.reshape(expected.shape), expected, *limits, err_msg=case.name)


@pytest.mark.parametrize("kind", ["Softmax", "LogSoftmax"])
def test_softmax_agrees_with_onnx(onnx_cases, kind):
    for case in onnx_cases(kind):
        assert_agrees(
            case,
            reference("softmax", case.inputs[0].astype(F32), log=kind == "LogSoftmax", **case.attributes),
        )


@pytest.mark.parametrize("function", ["sum", "mean", "prod", "min", "max", "sum_square"])
def test_reduction_agrees_with_onnx(onnx_cases, function):
    kind, used = "Reduce" + function.title().replace("_", ""), 0
    for case in onnx_cases(kind):
        src, *axes = case.inputs
        if src.dtype == F32 and src.size and axes and axes[0].size == 1:
            kept = bool(case.attributes.get("keepdims", 1))
            result = reference("reduction", src, function=function, axis=int(axes[0][0]), keep_dims=kept)
            assert result.shape == case.outputs[0].shape
            assert_agrees(case, result)
            used += 1
    assert used >= 6


@pytest.mark.parametrize("kind", ["ArgMin", "ArgMax"])
def test_indices_agree_with_onnx(onnx_cases, kind):
    cases = [case for case in onnx_cases(kind) if not case.attributes.get("select_last_index")]
    for case in cases:
        axis, kept = case.attributes.get("axis", 0), bool(case.attributes.get("keepdims", 1))
        result = reference("reduction", *case.inputs, function=kind.lower(), axis=axis, keep_dims=kept)
        assert result.tolist() == case.outputs[0].tolist()
    assert len(cases) >= 8


@pytest.mark.parametrize(
    ("kind", "function", "least"),
    [
        ("MaxPool", "max", 6),
        ("AveragePool", "avg", 8),
        ("GlobalMaxPool", "max", 2),
        ("GlobalAveragePool", "avg", 2),
    ],
)
def test_pooling_agrees_with_onnx(onnx_cases, kind, function, least):
    used = 0
    for case in onnx_cases(kind):
        (src,), attributes = case.inputs, case.attributes
        if src.ndim != 4 or src.dtype != F32 or {"auto_pad", "dilations"} & set(attributes):
            continue
        # ONNX drops a last window that holds only padding, which is invalid here.
        if "reduce_by_one" in case.name or "starts_on_pad" in case.name:
            continue
        top, left, bottom, right = attributes.get("pads", [0] * 4)
        params = {
            "size": attributes.get("kernel_shape"),
            "stride": attributes.get("strides"),
            "padding": [top, bottom, left, right],
            "rounding": "ceil" if attributes.get("ceil_mode") else "floor",
            "exclude_padding": not attributes.get("count_include_pad"),
        }
        assert_agrees(case, reference("pooling", src, function=function, **params))
        used += 1
    assert used >= least


def test_batch_normalization_agrees_with_onnx(onnx_cases):
    cases = [
        case for case in onnx_cases("BatchNormalization", "batch_normalization") if len(case.outputs) == 1
    ]
    for case in cases:
        (src, gamma, beta, mean, var), epsilon = case.inputs, case.attributes.get("epsilon", 1e-5)
        assert_agrees(case, reference("batch_normalization", src, mean, var, beta, gamma, epsilon=epsilon))
    assert len(cases) == 2


def test_instance_normalization_agrees_with_onnx(onnx_cases):
    for case in onnx_cases("InstanceNormalization", "instance_normalization"):
        (src, gammas, betas), epsilon = case.inputs, case.attributes.get("epsilon", 1e-5)
        src = src.reshape(*src.shape[:2], 1, -1)
        channels = [
            reference("instance_normalization", src[:, [c]], gamma=gammas[c], beta=betas[c], epsilon=epsilon)
            for c in range(src.shape[1])
        ]
        assert_agrees(case, np.concatenate(channels, 1))


def test_mean_stddev_normalization_agrees_with_onnx(onnx_cases):
    for case in onnx_cases("LayerNormalization"):
        (src, gamma, beta), epsilon = case.inputs, case.attributes.get("epsilon", 1e-5)
        rows = reference("mean_stddev_normalization", src.reshape(-1, gamma.size), epsilon=epsilon)
        assert_agrees(case, rows * gamma.ravel() + beta.ravel())


def test_local_response_normalization_agrees_with_onnx(onnx_cases):
    for case in onnx_cases("LRN"):
        params = {"beta": 0.75} | {name.replace("bias", "kappa"): v for name, v in case.attributes.items()}
        assert_agrees(case, reference("local_response_normalization", *case.inputs, **params))


def test_l2_normalize_agrees_with_onnx(onnx_cases):
    cases = [case for case in onnx_cases("LpNormalization") if case.attributes.get("p", 2) == 2]
    for case in cases:
        assert_agrees(case, reference("l2_normalize", *case.inputs, axis=case.attributes.get("axis")))
    assert cases


def pooled_row(row, size, stride, before, after, exclude, rounding):
    """The means of a row's windows, or None if they are invalid."""
    count = rounding((len(row) + before + after - size) / stride) + 1
    spans = [
        range(x * stride - before, min(x * stride - before + size, len(row) + after)) for x in range(count)
    ]
    inside = [[row[x] for x in span if 0 <= x < len(row)] for span in spans]
    if size > len(row) + before + after or not all(inside):
        return None
    return [
        sum(values) / len(values if exclude else span) for span, values in zip(spans, inside, strict=True)
    ]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    *[st.integers(1, 6)] * 3,
    *[st.integers(0, 3)] * 2,
    st.booleans(),
    st.sampled_from([math.floor, math.ceil]),
)
def test_pooling_follows_its_windows(length, size, stride, before, after, exclude, rounding):
    row = [2.0**x for x in range(length)]
    expected = pooled_row(row, size, stride, before, after, exclude, rounding)
    src = np.array(row, F32).reshape(1, 1, -1, 1)
    params = {"size": [1, size], "stride": [1, stride], "padding": [0, 0, before, after], "layout": "NHWC"}
    params |= {"function": "avg", "exclude_padding": exclude, "rounding": rounding.__name__}
    assert bool(kv.validate("pooling", src, **params)) == (expected is not None)
    if expected:
        assert reference("pooling", src, **params).ravel().tolist() == np.array(expected, F32).tolist()


def maps(*values):
    return np.array(values, F32).reshape(1, 1, 1, -1)


def integers(*values):
    return np.array(values, np.int32)


BYTES = {"src_quant": {"scale": 1.0}}
WORKED = [
    ("softmax", F32([-INF, 3, 3]), {}, [0, 0.5, 0.5]),
    ("softmax", F32([-INF, 3]), {"log": True}, [-INF, 0]),
    *(("softmax", F32(lane), {}, [NAN, NAN]) for lane in ([NAN, 1], [INF, 1], [-INF, -INF])),
    ("softmax", F32([-3e38, 3e38]), {"beta": -2}, [1, 0]),
    ("softmax", F32([-3e38, 3e38]), {"beta": 0.25, "log": True}, [-1.5e38, 0]),
    ("softmax", F32([-3e38, 3e38]), {"beta": 0}, [0.5, 0.5]),
    ("softmax", np.uint8([7, 7]), BYTES, [128, 128]),
    ("softmax", np.int8([7, 7]), BYTES, [0, 0]),
    ("softmax", np.uint8([7, 7]), BYTES | {"log": True}, [244, 244]),
    ("softmax", np.int8([7, 7]), BYTES | {"log": True}, [116, 116]),
    *(("reduction", F32([1, NAN, 2]), {"function": each, "axis": 0}, [NAN]) for each in ("min", "max")),
    *(("reduction", F32([1, NAN, NAN]), {"function": each, "axis": 0}, [1]) for each in ("argmin", "argmax")),
    ("reduction", F32([-0.0, 0.0]), {"function": "argmax", "axis": 0, "keep_dims": False}, [0]),
    ("reduction", integers(2**31 - 1, 1), {"function": "sum", "axis": 0}, [-(2**31)]),
    ("reduction", integers(-(2**31), 1 - 2**31), {"function": "mean", "axis": 0}, [1 - 2**31]),
    ("reduction", integers(*[65537] * 5), {"function": "prod", "axis": 0}, [65537**5 % 2**32]),
    ("pooling", maps(-3, NAN, -1, -2), {"function": "max", "size": [1, 2]}, [NAN, NAN, -1]),
    ("pooling", maps(1, 7), {"function": "l2"}, [5]),
    ("mean_stddev_normalization", F32([1e6 - 1, 1e6 + 1]), {}, [-1, 1]),
    ("instance_normalization", maps(0.1, 0.1, 0.1), {"beta": 2}, [2, 2, 2]),
    ("l2_normalize", np.float16([0, 0]), {}, [0, 0]),
    ("local_response_normalization", maps(3), {"alpha": 0, "kappa": 0.25}, [6]),
    ("local_response_normalization", maps(3), {"alpha": 0, "kappa": -2, "beta": 1}, [-1.5]),
    (
        "local_response_normalization",
        maps(3, 4),
        {"region": "in_map_2d", "alpha": 25, "kappa": 0},
        [0.6, 0.8],
    ),
]


@pytest.mark.parametrize("backend", ["reference", "cpu", "cl"])
def test_defaults_and_special_values(backend):
    for operator, src, params, expected in WORKED:
        result = kv.compute(operator, src, backend=backend, **params)
        np.testing.assert_allclose(
            result.ravel(), expected, 1e-6 * (result.dtype.kind == "f"), err_msg=f"{operator} {src} {params}"
        )


@pytest.mark.parametrize("backend", ["reference", "cpu", "cl"])
def test_empty_tensors_give_empty_results(backend):
    calls = {
        "softmax": {},
        "l2_normalize": {},
        "instance_normalization": {},
        "local_response_normalization": {},
    }
    calls |= {"pooling": {"function": "max", "size": [2, 2]}, "reduction": {"function": "sum", "axis": 2}}
    for (operator, params), shape in itertools.product(calls.items(), [(0, 2, 3, 4), (2, 0, 3, 4)]):
        assert kv.compute(operator, np.ones(shape, F32), backend=backend, **params).size == 0
