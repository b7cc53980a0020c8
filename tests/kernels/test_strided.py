"""The kernels that walk strides, at ranks and with bit patterns that the suite's cases leave out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import kernelvet as kv

pytestmark = pytest.mark.parametrize("backend", ["cpu", "cl"])
quick = settings(derandomize=True, deadline=None, max_examples=40)


def random_bits(shape, dtype="float32"):
    """With signalling NaNs among them, and padded rows."""
    bits = np.random.default_rng(0).integers(
        0, 256, (*shape[:-1], np.dtype(dtype).itemsize * (sum(shape[-1:]) + 1)), np.uint8
    )
    values = bits.view(dtype)
    values.view(f"u{values.itemsize}")[..., ::3] |= np.array(np.inf, dtype).view(f"u{values.itemsize}")
    return values[..., :-1] if shape else values.reshape(())


@quick
@given(arrays.mutually_broadcastable_shapes(num_shapes=2, max_dims=9, max_side=4))
def test_any_shapes_broadcast(backend, shapes):
    x, y = (random_bits(shape).view(np.int32) for shape in shapes.input_shapes)
    got = kv.compute("elementwise_binary", x, y, function="sub", overflow="wrap", backend=backend)
    np.testing.assert_array_equal(got, np.subtract(x, y), strict=True)


@quick
@given(arrays.array_shapes(min_dims=0, max_dims=9, max_side=4), st.randoms(use_true_random=False))
def test_permute_keeps_every_bit(backend, shape, random):
    src, axes = random_bits(shape, "float16"), random.sample(range(len(shape)), len(shape))
    assert kv.compute("permute", src, axes=axes, backend=backend).tobytes() == src.transpose(axes).tobytes()


@quick
@given(
    arrays.array_shapes(max_dims=6, max_side=4),
    st.sampled_from(["constant", "reflect", "symmetric"]),
    st.data(),
)
def test_pad_keeps_every_bit(backend, shape, mode, data):
    src = random_bits(shape)
    widths = [data.draw(st.tuples(*[st.integers(0, n - (mode == "reflect"))] * 2)) for n in shape]
    got = kv.compute("pad", src, pad_width=widths, mode=mode, backend=backend)
    assert got.tobytes() == np.pad(src, widths, mode).tobytes()


def test_pad_with_work_items_that_take_several_turns(backend):
    src, widths = random_bits((500, 29, 201), "float16"), [[0, 0], [3, 9], [1, 2]]
    got = kv.compute("pad", src, pad_width=widths, mode="reflect", backend=backend)
    assert got.tobytes() == np.pad(src, widths, "reflect").tobytes()
