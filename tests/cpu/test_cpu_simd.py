import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from implementations.cpu import simd
from implementations.cpu.activations import Activation, activate_row, fused_activation
from implementations.cpu.elementwise import elementwise
from implementations.cpu.host import FEATURES
from implementations.cpu.jit import kernel
from implementations.cpu.simd import F16, F32, LANES, S16, S32, U8, Rows, load, pointer, row, splat, store
from validation.tensor import row_pitch

seeded = settings(derandomize=True, deadline=None, max_examples=40)


@kernel
def describe():
    def run(tensor: Rows):
        return tensor.address, tensor.height, tensor.width, tensor.pitch

    return run


@seeded
@given(arrays.array_shapes(min_dims=1, max_dims=4), st.integers(0, 3), st.sampled_from([U8, F16, S32]))
def test_any_array_arrives_as_rows(shape, padding, dtype):
    array = np.zeros((*shape[:-1], shape[-1] + padding), dtype)[..., padding:]
    array.flags.writeable = False
    assert describe()(array) == (array.ctypes.data, array.size // shape[-1], shape[-1], row_pitch(array))


def test_what_is_not_a_plain_array():
    assert describe()(None) == (0, 0, 0, 0)
    assert describe()(np.array(1, F32))[1:] == (1, 1, 4)
    with pytest.raises(TypeError, match="NumPy array"):
        describe()([1, 2])


def test_constants_must_be_plain():
    with pytest.raises(TypeError, match="numbers, strings"):
        kernel(lambda function: function)(len)()


@kernel
def partial_copy(dtype):
    def run(src: Rows, whole: Rows, part: Rows, count: int):
        values = load(pointer(src, dtype), 32, count, fill=7)
        store(pointer(whole, dtype), values)
        store(pointer(part, dtype), values, count=count)

    return run


@pytest.mark.parametrize("dtype", [U8, F16, F32])
def test_partial_loads_fill_and_partial_stores_stop(dtype):
    src = np.arange(100, 132).astype(dtype)
    for count in [-300, *range(-1, 35), 300]:
        whole, part = np.zeros(32, dtype), np.zeros(40, dtype)
        partial_copy(dtype)(src, whole, part, count)
        kept = np.arange(32) < count
        assert whole.tolist() == np.where(kept, src, 7).tolist()
        assert part.tolist() == np.where(kept, src, 0).tolist() + [0] * 8


def pair_sums(a, b):
    sums = simd.multiply_add_pairs(a, b) >> 16
    return simd.convert(simd.interleave(sums, sums), S16)


def quad_sums(a, b):
    sums = simd.multiply_add_quads(splat(5, 16, S32), simd.bitcast(a, U8), simd.bitcast(b, "int8"))
    return simd.bitcast(sums, S16)


def plain_quad_sums(a, b):
    products = a.astype(S16).view(U8).astype(S32) * b.astype(S16).view("int8")
    return (products.reshape(-1, 4).sum(1, dtype=S32) + 5).view(S16)


OPERATIONS = {
    "quads": (quad_sums, plain_quad_sums),
    "narrowing twice": (
        lambda a, b: simd.convert(simd.saturate(simd.convert(a, S32) * simd.convert(b, S32), U8), S16),
        lambda a, b: np.clip(a * b, 0, 255),
    ),
    "floor division": (lambda a, b: a // (b | 1 | 2) % 7, lambda a, b: a // (b | 3) % 7),
    "saturated sum": (simd.add_saturated, lambda a, b: np.clip(a + b, -32768, 32767)),
    "high product": (simd.multiply_high, lambda a, b: a * b >> 16),
    "narrowing": (lambda a, b: simd.convert(simd.saturate(a, U8), S16), lambda a, b: np.clip(a, 0, 255)),
    "pairs": (pair_sums, lambda a, b: np.repeat((a * b).reshape(-1, 2).sum(1) >> 16, 2)),
    "choice": (lambda a, b: simd.select(a < b, abs(a), ~b), lambda a, b: np.where(a < b, abs(a), ~b)),
}


@kernel
def all_operations():
    def body(a, b):
        return [traced(a, b) for traced, _ in OPERATIONS.values()]

    return elementwise(body, [S16, S16], [S16] * len(OPERATIONS), lanes=32)


@seeded
@given(arrays.arrays(S16, (2, 70)))
def test_integer_operations_agree_with_numpy(operands):
    operands[1, operands[1] | 3 == -1] = 0  # -32768 // -1 overflows.
    results = np.zeros((len(OPERATIONS), 70), S16)
    all_operations()(0, 70, (), (*operands, *results))
    for result, (name, (_, plain)) in zip(results, OPERATIONS.items(), strict=True):
        assert result.tolist() == plain(*operands.astype(np.int64)).astype(S16).tolist(), name


@kernel
def sum_of_squares():
    def run(src: Rows):
        total = splat(0, LANES, F32)
        for y in range(src.height):
            for x in range(0, src.width, LANES):
                values = load(row(src, y, F16) + x, LANES, src.width - x)
                total += values * values
        return simd.reduce_sum(total)

    return run


def test_vectors_have_operators_in_numba_code():
    assert sum_of_squares()(np.arange(60, dtype=F16).reshape(2, 30)) == sum(n * n for n in range(60))


@kernel
def finish():
    def run(values: Rows, activation: Activation):
        at = pointer(values, F32)
        for x in range(values.width):
            at[x] = simd.clamp(at[x], activation.low, activation.high)
        activate_row(at, values.width, activation)

    return run


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("identity", [-4, 1, 4]),
        ("relu", [0, 1, 4]),
        ("bounded_relu", [0, 1, 2]),
        ("lu_bounded_relu", [-1, 1, 2]),
        ("linear", [-9, 1, 7]),
    ],
)
def test_one_kernel_fuses_any_activation(function, expected):
    values = np.array([-4, 1, 4, np.nan], F32)
    finish()(values, fused_activation({"function": function, "a": 2.0, "b": -1.0}))
    np.testing.assert_array_equal(values, [*expected, np.nan])


NARROWER = {"haswell": "+avx,+avx2,+fma,+f16c", "ivybridge": "+avx,+f16c"}


@pytest.mark.skipif(not {"avx2", "fma", "f16c"} <= FEATURES, reason="needs an x86 processor with AVX2")
@pytest.mark.parametrize("processor", NARROWER)
def test_narrower_processors(processor):
    """Without AVX2 the kernels use only generic IR and 16-byte vectors, as they do on Arm."""
    here = Path(__file__).parent
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        f"{here}/test_cpu_exactness.py",
    ]
    environment = os.environ | {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": NARROWER[processor]}
    done = subprocess.run(
        [*command, "-k", "not narrower"], env=environment, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout
