"""What a declaration selects, and how a mistaken one is refused."""

import numpy as np
import pytest

import kernelvet as kv
from kernelvet.contract import Contract
from kernelvet.engine.options import Options
from kernelvet.engine.selection import select_cases
from validation.implementation import DECLARED

RELU = {"only": {"function": ["relu"]}}


def calls(operator, function, **contract):
    kv.implementation(operator, **contract)(function)
    return [case.call for case in select_cases(Contract(DECLARED[-1]), Options())[0]]


def test_a_plain_type_covers_quantized_cases_only_if_the_function_names_them():
    assert {each.data_type for each in calls("activation", lambda src: src, **RELU)} == {"float32", "float16"}
    quantized = calls("activation", lambda src, src_quant: src, dtypes=[np.uint8], **RELU)
    assert {each.data_type for each in quantized} == {"qu8"}
    assert all(each.dst_quant == each.src_quant for each in quantized)


def test_an_unnamed_parameter_keeps_its_default_and_a_pinned_one_its_value():
    found = calls("activation", lambda src, a: src, only={"function": ["lu_bounded_relu"], "b": [-0.625]})
    assert {each.b for each in found} == {-0.625} and len({each.a for each in found}) > 2
    assert {each.a for each in calls("activation", lambda src: src, only={"function": "bounded_relu"})} == {6}


def test_cases_are_generated_to_fit():
    where = lambda case: case.matrix.shape == (7, 3) and case.src.shape[-1] % 48 == 0  # noqa: E731
    found = calls("convolution", lambda src, matrix, **params: src, where=where)
    assert all(map(where, found)) and len({each.src.shape for each in found}) > 40
    assert len({(each.border, each.out_dtype) for each in found}) == 6


@pytest.mark.parametrize(
    ("operator", "function", "contract", "says"),
    [
        ("activaton", lambda src: src, {}, "did you mean 'activation'"),
        ("activation", lambda src: src, {}, "function has no default"),
        ("activation", lambda src: src, {"only": {"function": ["rleu"]}}, "did you mean 'relu'"),
        ("activation", lambda src: src, {"only": {"functon": ["relu"]}}, "did you mean 'function'"),
        ("activation", lambda src: src, {"only": {"function": ["relu", "abs"]}}, "does not take"),
        ("activation", lambda src: src, {"dtypes": ["flaot32"], **RELU}, "did you mean 'float32'"),
        ("activation", lambda src: src, {"dtypes": ["uint8"], **RELU}, "must take src_quant"),
        ("activation", lambda src: src, {"contigous": True}, "did you mean 'contiguous'"),
        ("activation", lambda src: src, {"align": 0, **RELU}, "unknown align"),
        ("activation", lambda src: src, {"timeout": "1", **RELU}, "timeout must be"),
        ("activation", lambda src: src, {"settings": {"threads": []}, **RELU}, "settings must"),
        ("activation", lambda src: src, {"shapes": [3, 4], **RELU}, r"shapes\[0\] must be"),
        (
            "activation",
            lambda src: src,
            {"where": lambda case: case.scr, **RELU},
            "no input, parameter or output 'scr'",
        ),
        ("activation", lambda src: src, {"where": lambda case: False, **RELU}, "no case of activation fits"),
        ("gemm", lambda a, b, alpha: a, {}, "must take a, b, c before alpha"),
        ("convolution", lambda src: src, {}, "must take src, matrix"),
        ("convolution", lambda src, matrix, bordr: src, {}, "did you mean 'border'"),
    ],
)
def test_a_mistaken_declaration_is_a_usage_error(operator, function, contract, says):
    with pytest.raises(kv.UsageError, match=says):
        kv.check(kv.implementation(operator, **contract)(function))


def test_a_check_that_compares_nothing_fails():
    kernel = kv.implementation("derivative", shapes=[(2, 2)])(lambda src: (src.astype("i2"),) * 2)
    with pytest.raises(kv.CheckFailed, match="nothing was checked"):
        kv.check(kernel)


def test_torch_tensors_are_guarded_too(failures):
    torch = pytest.importorskip("torch")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    declare = kv.implementation("activation", arrays="torch", **RELU)
    assert kv.check(declare(lambda src, out: torch.clamp(src, min=0, out=out)), device=device)
    assert (
        failures(declare(lambda src: src.relu_()), device=device)[0]["failure"]["cause"]
        == "modifies an input"
    )
