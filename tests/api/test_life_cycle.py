"""validate, configure, run and compute, on the arrays that people really have."""

import gc
import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv
from validation.case import Case
from validation.catalogue import operators
from validation.tolerances import Tolerances
from validation.truth import Truth
from validation.verdict import judge

each_backend = pytest.mark.parametrize("backend", ["reference", "cpu", "cl"])
SRC = np.random.default_rng(0).integers(0, 256, (37, 45), np.uint8)
MATRIX = np.arange(-4, 5, dtype=np.int16).reshape(3, 3)
PARAMS = {"border": "replicate", "scale": 3}
EXPECTED = kv.compute("convolution", SRC, MATRIX, backend="reference", **PARAMS)


def convolve(backend, src=SRC, **more):
    return kv.compute("convolution", src, MATRIX, backend=backend, **PARAMS, **more)


def read_only(array):
    copy = array.copy()
    copy.flags.writeable = False
    return copy


def misaligned(array):
    moved = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


LAYOUTS = {
    "fortran": lambda x: x.copy(order="F"),
    "reversed": lambda x: np.flip(np.flip(x).copy()) if x.ndim else x,
    "every_other": lambda x: np.stack([x, x], axis=-1)[..., 0],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "misaligned": misaligned,
}


def test_validate_gives_the_words_that_every_backend_raises():
    assert kv.validate("convolution", kv.TensorInfo((4, 4), "uint8"), MATRIX)
    status = kv.validate("convolution", SRC, MATRIX, border="replicat")
    assert not status and "did you mean 'replicate'" in status.message
    for backend in ("reference", "cpu", "cl"):
        with pytest.raises(ValueError) as raised:
            kv.compute("convolution", SRC, MATRIX, border="replicat", backend=backend)
        assert str(raised.value) == status.message


def test_a_tensor_past_the_limit_is_refused_with_the_limit():
    assert "16 GiB" in kv.validate("derivative", kv.TensorInfo((2**20, 2**20), "uint8")).message


@each_backend
def test_a_configured_operator_refuses_arrays_that_do_not_fit(backend):
    op = kv.configure("convolution", kv.TensorInfo(SRC.shape, SRC.dtype), MATRIX, backend=backend, **PARAMS)
    out = np.empty_like(SRC)
    assert op.run(kv.SimpleTensor(SRC), MATRIX, out=out) is out
    np.testing.assert_array_equal(out, EXPECTED)
    for inputs in [(SRC[1:], MATRIX), (SRC.view(np.int8), MATRIX), (SRC,), (SRC, MATRIX, MATRIX)]:
        with pytest.raises(kv.InvalidArgument):
            op.run(*inputs)
    for wrong in [out[1:], out.astype(int), read_only(out), (out, out), out.tolist(), ()]:
        with pytest.raises(kv.InvalidArgument):
            op.run(SRC, MATRIX, out=wrong)


@pytest.mark.parametrize("backend", ["cpu", "cl"])
@pytest.mark.parametrize("operator", operators().values(), ids=operators())
def test_every_operator_takes_any_layout(operator, backend):
    cases = (Case(operator, row) for row in operator.precommit_cases.rows())
    case = next(each for each in cases if 50 < max(x.size for x in each.call.tensors) < 20000)
    inputs, call = case.inputs(), case.call
    truth = Truth(operator, call, inputs)
    for name, layout in (LAYOUTS | {"read_only": read_only}).items():
        out = [layout(np.zeros(x.shape, x.dtype)) for x in call.fixed_outputs.values() if name != "read_only"]
        arrays = [x if x is None else layout(x) for x in inputs]
        results = kv.compute(operator.name, *arrays, backend=backend, out=out or None, **call.params)
        results = results if isinstance(results, tuple) else (results,)
        outputs = {key: x.astype(x.dtype.name) for key, x in zip(call.outputs, results, strict=True)}
        assert judge(truth, outputs, Tolerances())[0].passed, name
        assert all(any(each is result for result in results) for each in out)


@each_backend
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)])
def test_scalars_and_empty_tensors(backend, shape):
    result = kv.compute("activation", np.full(shape, -2, np.float32), function="abs", backend=backend)
    np.testing.assert_array_equal(result, np.full(shape, 2, np.float32), strict=True)


@each_backend
@settings(derandomize=True, deadline=None, max_examples=15)
@given(shift=st.integers(-50, 50))
def test_out_may_overlap_an_input(backend, shift):
    memory = np.zeros(SRC.size + 100, np.uint8)
    src, out = (memory[at : at + SRC.size].reshape(SRC.shape) for at in (50, 50 + shift))
    src[...] = SRC
    np.testing.assert_array_equal(convolve(backend, src, out=out), EXPECTED)
    values = np.arange(200, dtype=np.float32)
    kv.compute(
        "activation", values[50:150], function="square", backend=backend, out=values[50 + shift : 150 + shift]
    )
    np.testing.assert_array_equal(values[50 + shift : 150 + shift], np.arange(50, 150) ** 2)


@each_backend
def test_outputs_may_not_overlap_each_other(backend):
    with pytest.raises(kv.InvalidArgument, match="overlap"):
        kv.compute("derivative", SRC, backend=backend, out=(np.empty(SRC.shape, np.int16),) * 2)


def test_a_tensor_brings_its_quantization_and_an_output_tells_its_valid_region():
    info = kv.TensorInfo((3,), "uint8", quantization=kv.Quantization(0.5, 10))
    tensor = kv.SimpleTensor(np.array([0, 10, 20], np.uint8), info)
    assert list(kv.compute("activation", tensor, function="relu")) == [10, 10, 20]
    assert kv.configure("convolution", SRC, MATRIX).outputs["dst"].valid_region == ((1, 1), (35, 43))


def test_a_repeated_compute_follows_its_parameters():
    quant, src = {"scale": 1.0}, np.array([3], np.uint8)
    assert kv.compute("activation", src, function="square", src_quant=quant) == 9
    quant["scale"] = 2.0
    assert kv.compute("activation", src, function="square", src_quant=quant) == 18


def test_arrays_on_the_device_stay_there():
    result = convolve("cl", kv.to_device(SRC))
    assert not isinstance(result, np.ndarray)
    np.testing.assert_array_equal(kv.to_host(result), EXPECTED)
    with pytest.raises(kv.InvalidArgument, match="backend='cl'"):
        convolve("cpu", kv.to_device(SRC))


@pytest.mark.parametrize("backend", ["cpu", "cl"])
def test_one_plan_serves_several_threads(backend):
    images = np.random.default_rng(1).integers(0, 256, (16, 200, 320), np.uint8)
    op = kv.configure("hog_descriptor", images[0], backend=backend)
    alone = [op.run(each) for each in images]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(op.run, [*images] * 4)), alone * 4)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("backend", ["cpu", "cl"])
def test_another_process_gets_the_result_or_a_clear_error(backend, method):
    large = np.tile(SRC, (20, 20))
    expected = convolve(backend, large)
    with multiprocessing.get_context(method).Pool(1) as pool:
        result = pool.apply_async(kv.compute, ("convolution", large, MATRIX), {"backend": backend, **PARAMS})
        if (backend, method) == ("cl", "fork"):
            with pytest.raises(kv.DeviceError, match="spawn"):
                result.get(200)
        else:
            np.testing.assert_array_equal(result.get(200), expected)


@pytest.mark.parametrize("backend", ["cpu", "cl"])
def test_ten_thousand_calls_leak_nothing(backend):
    from implementations.cl.scheduler import get_scheduler

    def held_after(calls):
        for _ in range(calls):
            convolve(backend)
        gc.collect()
        return np.array([tracemalloc.get_traced_memory()[0], get_scheduler().pool.managed_bytes])

    tracemalloc.start()
    try:
        before = held_after(100)
        assert (held_after(10_000) - before < 50_000).all()
    finally:
        tracemalloc.stop()
