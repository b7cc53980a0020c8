"""Faulty and correct OpenCL kernels, on whichever device is the default."""

import numpy as np
import pytest

import kernelvet as kv
from implementations.cl.device import choose_device

RELU = {"dtypes": ["float32"], "only": {"function": ["relu"]}}
on_a_cpu = pytest.mark.skipif(choose_device().kind != "cpu", reason="needs a CPU device")


def relu(entry, groups=(64,), **contract):
    @kv.implementation(
        "activation", name=entry, source="faults.cl", settings={"group": groups}, **RELU, **contract
    )
    def launch(program, queue, src, *, out, group):
        cols = src.shape[-1]
        pitches = [np.int32(each.strides[-2] // 4 if each.ndim > 1 else cols) for each in (src, out)]
        size = (cols // group + 1) * group, src.size // cols
        arguments = src.base_data, pitches[0], out.base_data, pitches[1], np.int32(cols)
        getattr(program, entry)(queue, size, (group, 1), *arguments)

    return launch


@pytest.mark.parametrize("entry", ["plain", "vectors_and_tail", "through_local_memory"])
def test_a_correct_kernel_passes(entry):
    assert {each["status"] for each in kv.check(relu(entry, groups=(64, 16)))} == {"passed"}


@pytest.mark.parametrize(
    ("entry", "contract", "cause"),
    [
        ("no_tail", {}, "never written"),
        ("one_too_many", {}, "writes outside"),
        ("one_too_early", {}, "writes outside"),
        ("swaps_pitches", {}, "strides"),
        ("accumulates", {}, "old output"),
        ("scribbles", {}, "modifies an input"),
        ("drops_nan", {}, "NaN"),
        ("short_index", {}, "past a certain size"),
        ("overflows", {}, "overflows"),
        ("plain", {"offsets": True}, ""),
        ("assumes_64_a_group", {"groups": (64, 32)}, "group=32"),
        pytest.param("peeks", {}, "past the end", marks=on_a_cpu),
        pytest.param("spins", {"timeout": 3}, "hangs", marks=on_a_cpu),
    ],
)
def test_a_faulty_kernel_fails_for_the_right_reason(entry, contract, cause, failures):
    assert cause in failures(relu(entry, **contract))[0]["failure"]["cause"]


def test_a_build_error_names_the_users_file_and_line(tmp_path, failures):
    (tmp_path / "broken.cl").write_text("__kernel void f(void)\n{\n    oops;\n}\n")
    kernel = kv.implementation("activation", source=tmp_path / "broken.cl", **RELU)(
        lambda program, queue, src: src
    )
    found = failures(kernel)
    assert "broken.cl:3" in found[0]["failure"]["message"] and len(found) <= 3


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("entry", "options", "cause", "line"),
    [
        ("through_local_memory", "-DNO_BARRIER", "data race", "tile[mirror] ="),
        ("peeks", "", "reads out of range", "void peeks"),
        ("one_too_many", "", "writes out of range", "void one_too_many"),
    ],
)
def test_the_sanitizer_names_the_source_line(entry, options, cause, line, failures):
    failure = failures(relu(entry, options=options, contiguous=True, shapes=[(70,)]), sanitize=True)[0][
        "failure"
    ]
    assert failure["cause"] == cause and "faults.cl:" in failure["message"] and line in failure["message"]


@pytest.mark.sanitize
def test_the_sanitizer_passes_a_clean_kernel():
    assert {each["status"] for each in kv.check(relu("through_local_memory"), sanitize=True)} == {"passed"}
