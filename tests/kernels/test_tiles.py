"""Seams that lie further apart than most of the suite's images are wide."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import kernelvet as kv

pytestmark = pytest.mark.parametrize("backend", ["cpu", "cl"])


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(1, 130), st.integers(1, 350), st.sampled_from(["replicate", "constant"]))
def test_canny_follows_weak_edges_across_tiles(backend, rows, cols, border):
    noise = np.random.default_rng([rows, cols]).normal(128, 400, (rows, cols))
    src = ndimage.gaussian_filter(noise, 3).clip(0, 255).astype(np.uint8)
    options = {"lower": 4, "upper": 260, "norm": "l1", "border": border}
    expected = kv.compute("canny", src, backend="reference", **options)
    np.testing.assert_array_equal(kv.compute("canny", src, backend=backend, **options), expected)


@pytest.mark.parametrize("count", [63, 64, 65, 1023, 1024, 1025])
def test_places_of_an_extreme_outgrow_their_first_list(backend, count):
    src = np.full((90, 131), 7, np.uint8)
    src.flat[np.random.default_rng(count).choice(src.size, count + 1, replace=False)] = [1] + [9] * count
    expected = kv.compute("min_max_location", src, backend="reference")
    for got, wanted in zip(kv.compute("min_max_location", src, backend=backend), expected, strict=True):
        np.testing.assert_array_equal(got, wanted)
