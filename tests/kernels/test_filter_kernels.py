"""What the built-in vision kernels achieve beyond the tolerances that their cases can hold them to."""

import itertools

import numpy as np
import pytest

import kernelvet as kv

each_backend = pytest.mark.parametrize("backend", ["cpu", "cl"])


@each_backend
def test_the_median_of_25_is_right_for_every_sorted_square_of_two_values(backend):
    """Both kernels first sort rows and columns, so by the 0-1 principle these are all the cases there are."""
    counts = np.array(list(itertools.combinations_with_replacement(range(6), 5)))
    squares = (np.arange(5) >= 5 - counts[..., None]).astype(np.uint8)
    box = np.full((5, 5), 255, np.uint8)
    medians = kv.compute("nonlinear_filter", squares, box, function="median", backend=backend)[:, 2, 2]
    assert np.array_equal(medians, counts.sum(axis=1) >= 13)


@each_backend
def test_luma_is_exact_for_every_colour(backend):
    rgb = np.empty((256, 256, 3), np.uint8)
    rgb[..., 1], rgb[..., 2] = np.indices((256, 256))
    green_and_blue = rgb[..., 1:] @ [7152, 722]
    for red in range(256):
        rgb[..., 0] = red
        y, _ = kv.compute("color_convert", rgb, src_format="rgb", dst_format="nv12", backend=backend)
        assert np.array_equal(y, (2126 * red + green_and_blue) // 10000)


@each_backend
def test_rgb_is_exact_for_every_chroma(backend):
    planes = np.tile(np.uint8([[0, 90], [170, 255]]), (256, 256)), *np.indices((256, 256), np.uint8)
    formats = {"src_format": "iyuv", "dst_format": "rgb"}
    got, wanted = (kv.compute("color_convert", *planes, **formats, backend=b) for b in (backend, "reference"))
    assert np.array_equal(got, wanted)


def moment_images():
    rng, shape = np.random.default_rng(0), (700, 1500)
    one_speck = np.full(shape, 255, np.uint8)
    one_speck[0, 0] = 254
    yield from (one_speck, rng.integers(0, 256, shape, np.uint8), np.tile(np.uint8([[0, 255, 255]]), 400_000))
    yield np.full(shape, 0.1, np.float32)
    yield np.finfo(np.float32).max * rng.choice(np.float32([-1, 1, 1]), shape)
    for centre, scale in ((1000, 1), (1, 1e-30), (1, 1e37)):
        yield (rng.normal(centre, 1, shape) * scale).astype(np.float32)


@each_backend
def test_moments_neither_drift_nor_cancel_nor_overflow(backend):
    for src in moment_images():
        wanted = kv.compute("mean_stddev", src, backend="reference")
        np.testing.assert_allclose(kv.compute("mean_stddev", src, backend=backend), wanted, rtol=1e-5)
