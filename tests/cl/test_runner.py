from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv
from implementations.cl.runner import configure, prepare
from implementations.cl.scheduler import get_scheduler
from implementations.cl.transfer import to_device, to_host
from implementations.cl.tuner import tune
from validation.call import Call
from validation.errors import InvalidArgument
from validation.implementation import Implementation
from validation.tensor import TensorInfo

VALUES = np.arange(144, dtype=np.int32).reshape(12, 12)
SOURCE = (
    "kernel void reverse(global int *a, global int *b) { b[get_global_id(0)] = a[15 - get_global_id(0)]; }"
)
SQUARE = TensorInfo((4, 4), np.int32)
CALL = Call("reverse", {"src": SQUARE}, {}, {"dst": SQUARE})


def reverse(program, queue, src, *, out, launches=1):
    for _ in range(launches):
        program.reverse(queue, (16,), (1,), src.data, out.data)


def declared(**contract):
    return Implementation(
        "reverse", reverse, "reverse", Path(), "opencl", source=lambda: SOURCE, contiguous=True, **contract
    )


def negate(src, **options):
    return kv.compute("elementwise_unary", src, function="neg", backend="cl", **options)


@st.composite
def four(draw):
    first, step = draw(st.integers(1, 4)), draw(st.sampled_from([1, 1, 2, -1]))
    return slice(first + 3, first - 1, -1) if step < 0 else slice(first, first + 4 * step, step)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.tuples(four(), four()), st.tuples(four(), four()), st.booleans())
def test_any_two_views_of_one_buffer_give_the_right_result(source, target, built_in):
    device, expected = to_device(VALUES), VALUES.copy()
    if built_in:
        negate(device[source], out=device[target])
    else:
        configure(declared(), CALL)([device[source]], [device[target]])
    expected[target] = -VALUES[source] if built_in else VALUES[source][::-1, ::-1]
    np.testing.assert_array_equal(to_host(device), expected)
    np.testing.assert_array_equal(to_host(device[target]), expected[target])


def test_a_kernel_that_is_not_in_place_gets_separate_memory():
    device = to_device(VALUES[:4, :4])
    configure(declared(), CALL)([device], [device])
    np.testing.assert_array_equal(to_host(device), VALUES[3::-1, 3::-1])


def test_device_arrays_are_not_copied():
    scheduler, src, out = get_scheduler(), to_device(VALUES)[1:, 2:], to_device(VALUES)[:-1, :-2]
    with scheduler.profile() as profile:
        assert negate(src, out=out) is out
    assert [name for name, _ in profile.launches] == ["apply"]
    assert isinstance(negate(src), pyopencl.array.Array)


def test_another_queue_works_and_another_context_is_refused():
    scheduler = get_scheduler()
    theirs = pyopencl.array.to_device(cl.CommandQueue(scheduler.context), VALUES)
    np.testing.assert_array_equal(negate(theirs, out=theirs).get(), -VALUES)
    foreign = pyopencl.array.to_device(cl.CommandQueue(cl.Context([scheduler.device])), VALUES)
    with pytest.raises(InvalidArgument, match="context"):
        negate(foreign)


def test_a_tensor_too_large_is_refused_with_the_limit():
    limit = get_scheduler().device.max_mem_alloc_size
    large = TensorInfo((limit,), np.int32)
    with pytest.raises(InvalidArgument, match=f"{limit:,}"):
        configure(declared(), Call("reverse", {"src": large}, {}, {"dst": large}))


def test_threads_share_a_plan_and_leak_no_device_memory():
    op, pool = kv.configure("elementwise_unary", VALUES, function="neg", backend="cl"), get_scheduler().pool
    active, managed = pool.active_bytes, pool.managed_bytes
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda n: (op.run(VALUES + n) == -VALUES - n).all(), range(2000)))
    assert pool.active_bytes <= active
    assert pool.managed_bytes <= managed + 16 * VALUES.nbytes


def test_the_tuners_choice_is_used_while_it_is_declared(tmp_path, monkeypatch):
    scheduler = get_scheduler()
    monkeypatch.setenv("KERNELVET_CACHE", str(tmp_path))
    arrays = to_device(VALUES[:4, :4]), to_device(VALUES[:4, :4])
    # Counting launches stands in for the clock.
    monkeypatch.setattr(
        "implementations.cl.program.Profile.seconds", property(lambda self: len(self.launches))
    )

    def launches(choices):
        with scheduler.profile() as profile:
            prepare(declared(settings={"launches": choices}), CALL, scheduler)(*arrays)
        return len(profile.launches)

    assert launches([3, 1, 2]) == 3
    assert tune(declared(settings={"launches": [3, 1, 2]}), CALL, arrays, scheduler) == {"launches": 1}
    assert launches([3, 1, 2]) == 1
    assert launches([4, 2]) == 4
