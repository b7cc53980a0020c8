import itertools
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from implementations.cpu.jit import kernel
from implementations.cpu.simd import S64, Rows, pointer
from implementations.cpu.threads import get_threads, part_count, parts_of, set_threads
from validation.errors import UsageError


@kernel
def count_visits():
    def run(first: int, last: int, visits: Rows, forbidden: int):
        for index in range(first, last):
            if index == forbidden:
                raise IndexError("forbidden index")
            pointer(visits, S64)[index] += 1

    return run


def visit(count, threads, times=1, pause=0.0):
    visits, launch = np.zeros(count, S64), count_visits().split(count, threads, work=0)
    for _ in range(times):
        launch(visits, -1)
        if pause:
            time.sleep(pause)
    return set(visits.tolist())


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 500), st.integers(1, 9), st.integers(1, 20))
def test_parts_cover_the_range_and_start_on_steps(count, total, step):
    parts = parts_of(count, total, step)
    assert list(itertools.chain(*itertools.starmap(range, parts))) == list(range(count))
    assert all(first % step == 0 and first < last for first, last in parts)
    assert len(parts) == min(total, -(-count // step))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_part_runs_once_whether_the_workers_poll_or_sleep(threads):
    assert visit(5000, threads, times=3000) == {3000}
    assert visit(50_000, threads, times=100, pause=0.0001) == {100}


def test_several_python_threads_launch_at_once():
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(lambda _: visit(20_000, 3, times=300), range(4))) == [{300}] * 4


@pytest.mark.parametrize("forbidden", [0, 500, 999])
def test_an_error_in_any_part_reaches_the_caller(forbidden):
    with pytest.raises(IndexError, match="forbidden index"):
        count_visits().split(1000, 3, work=0)(np.zeros(1000, S64), forbidden)
    assert visit(1000, 3) == {1}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_threads():
    assert visit(1000, 3) == {1}
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply_async(visit, (50_000, 3, 50, 0.001)).get(timeout=120) == {50}


def test_the_setting_limits_automatic_splits_only():
    default = get_threads()
    set_threads(5)
    try:
        assert (part_count(None, work=1e9), part_count(None, work=10), part_count(7, work=10)) == (5, 1, 7)
    finally:
        set_threads(None)
    assert get_threads() == default


@pytest.mark.parametrize("count", [0, -1, 1.5, "2"])
def test_a_wrong_number_of_threads_is_refused(count):
    with pytest.raises(UsageError, match="positive integer"):
        set_threads(count)
