"""The detectors' references against OpenCV and SciPy, and the cases that the vectors leave out."""

import numpy as np
import pytest
from scipy import signal

import kernelvet as kv
from validation.datasets.pictures import read_picture, sample_photo

PHOTO = read_picture(sample_photo())[100:260, 150:350]
BACKENDS = pytest.mark.parametrize("backend", ["reference", "cpu", "cl"])


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2")


def test_canny_finds_only_edges_that_opencv_finds(cv2):
    """OpenCV also keeps one of two equal maxima, and what that joins."""
    ours = kv.compute("canny", PHOTO, lower=60, upper=200, norm="l1", border="replicate", backend="reference")
    ours, theirs = ours[1:-1, 1:-1] > 0, cv2.Canny(PHOTO, 60, 200)[1:-1, 1:-1] > 0
    assert theirs[ours].all()
    assert ours.sum() > 0.9 * theirs.sum()


def test_fast_without_suppression_is_opencvs(cv2):
    points, _ = kv.compute("fast_corners", PHOTO, threshold=20, nonmax_suppression=False, backend="reference")
    theirs = cv2.FastFeatureDetector_create(20, False).detect(PHOTO)
    assert points.tolist() == sorted([int(each.pt[1]), int(each.pt[0])] for each in theirs)


@pytest.mark.parametrize(("size", "block"), [(3, 3), (5, 7), (7, 5)])
def test_harris_strengths_are_opencvs(cv2, size, block):
    params = {"threshold": 1e-4, "min_distance": 4, "gradient_size": size, "block_size": block}
    points, strengths = kv.compute("harris_corners", PHOTO, backend="reference", **params)
    assert len(points) > 20
    np.testing.assert_allclose(
        strengths, cv2.cornerHarris(PHOTO, block, size, 0.04)[tuple(points.T)], rtol=1e-3
    )


@BACKENDS
def test_an_ideal_step_has_no_edge(backend):
    step = np.repeat(np.uint8([[0, 200]]), 10, axis=1).repeat(12, axis=0)
    assert not kv.compute("canny", step, lower=1, upper=2, border="replicate", backend=backend).any()
    step[:, 10] = 120
    assert kv.compute("canny", step, lower=1, upper=2, border="replicate", backend=backend)[:, 10].all()


@BACKENDS
def test_thresholds_past_any_gradient_find_nothing(backend):
    assert not kv.compute("canny", PHOTO, lower=0, upper=2**70, border="constant", backend=backend).any()


@BACKENDS
def test_of_two_equal_corners_the_first_in_raster_order_is_kept(backend):
    image = np.zeros((30, 40), np.uint8)
    image[[10, 13], [25, 12]] = 255
    points, _ = kv.compute("harris_corners", image, threshold=1e-5, min_distance=1e30, backend=backend)
    assert points.tolist() == [[10, 25]]


@BACKENDS
def test_the_detector_tries_every_window_of_overlapping_blocks(backend):
    rng = np.random.default_rng(0)
    descriptor, model = np.float32(rng.integers(1, 5, (6, 7, 4))), np.float32(rng.integers(1, 5, (3, 2, 4)))
    weights = np.append(model, np.float32(2))
    boxes, scores = kv.compute("hog_detector", descriptor, weights, window_size=[32, 24], backend=backend)
    np.testing.assert_array_equal(scores, signal.correlate(descriptor, model, "valid", "direct").ravel() + 2)
    assert boxes[-1].tolist() == [24, 40, 32, 24]
    none = kv.compute(
        "hog_detector", descriptor, weights, window_size=[32, 24], max_detections=0, backend=backend
    )
    assert [each.shape for each in none] == [(0, 4), (0,)]
