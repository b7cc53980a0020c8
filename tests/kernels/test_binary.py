"""What the binary kernels promise beyond their tolerance, or on more values than the suite's cases hold."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv

SCALES = st.sampled_from([1, 0.5, 2 / 255, 5 / 255, 0.1, 0.3]) | st.floats(2**-7, 2, width=32)
QUANTS = st.fixed_dictionaries({"scale": SCALES, "offset": st.integers(0, 127)})


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(["add", "sub", "mul"]), QUANTS, QUANTS, QUANTS)
def test_the_quantized_shortcut_changes_no_result(dtype, function, first, second, result):
    every = np.arange(256).astype(dtype)
    params = {"function": function, "src1_quant": first, "src2_quant": second, "dst_quant": result}
    got, expected = (
        kv.compute("elementwise_binary", every[:, None], every, backend=backend, **params)
        for backend in ("cpu", "reference")
    )
    np.testing.assert_array_equal(got, expected)


def test_pow_on_the_cpu_is_within_4_ulp_over_the_whole_range():
    rng = np.random.default_rng(0)
    x = np.float32([*2 ** rng.uniform(-149, 128, 50_000), *rng.uniform(0.5, 2, 50_000)])
    y = np.float32(rng.uniform(-125.9, 127.9, x.size) / np.log2(x, dtype=float))
    got = kv.compute("elementwise_binary", x, y, function="pow", backend="cpu")
    np.testing.assert_array_max_ulp(got, np.float32(np.float_power(x, y)), 4)
