import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv

seeded = settings(derandomize=True, deadline=None)
sides = st.integers(0, 5)


@seeded
@given(st.integers(-9, 9), st.integers(0, 60), st.integers(1, 8), st.integers(1, 12))
def test_the_parts_of_a_split_tile_the_window_evenly(start, iterations, step, total):
    window = [[0, 3, 1], [start, start + iterations * step, step]]
    parts = [kv.split_window(window, 1, index, total) for index in range(total)]
    assert [x for part in parts for x in range(*part[1])] == list(range(*window[1]))
    counts = [part.iterations[1] for part in parts]
    assert counts == sorted(counts, reverse=True) and counts[0] - counts[-1] <= 1
    assert {part[0] for part in parts} == {(0, 3, 1)}


@seeded
@given(st.integers(1, 70), st.integers(1, 16), st.builds(kv.BorderSize, sides, sides, sides, sides))
def test_a_window_covers_its_region_with_less_than_a_step_to_spare(width, step, border):
    region = (1, 2, 3), (4, 20, width), (1, 1, step)
    for window, sign in (
        (kv.calculate_max_window(*region, True, border), -1),
        (kv.calculate_max_enlarged_window(*region, border), 1),
    ):
        start, end, _ = window[2]
        assert start == 3 - sign * border.left and (end - start) % step == 0
        assert 0 <= end - start - max(0, width + sign * (border.left + border.right)) < step
        assert window[0] == (1, 5, 1)


def test_the_horizontal_window_makes_the_rows_that_the_second_pass_reads():
    region, border = ((0, 0), (10, 19), (4, 8)), kv.BorderSize(2, 2, 2, 2)
    assert kv.calculate_max_window_horizontal(*region, False, border) == ((-2, 12, 1), (0, 24, 8))
    assert kv.calculate_max_window_horizontal(*region, True, border) == ((0, 10, 1), (2, 18, 8))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: kv.Steps([1, 0]),
        lambda: kv.split_window([[0, 7, 2]], 0, 0, 2),
        lambda: kv.split_window([[0, 8, 2]], 0, 2, 2),
        lambda: kv.calculate_max_window([0], [4, 4]),
    ],
)
def test_impossible_windows_are_refused(misuse):
    with pytest.raises(kv.InvalidArgument):
        misuse()
