"""The hog_descriptor reference against its definition, written out a pixel at a time."""

import itertools
import math

import numpy as np
import pytest

import kernelvet as kv

DEFAULTS = {
    "cell_size": [8, 8],
    "block_size": [16, 16],
    "block_stride": [8, 8],
    "num_bins": 9,
    "norm": "l2hys",
    "l2_hyst_threshold": 0.2,
    "phase_type": "unsigned",
    "border": "replicate",
    "border_value": 0,
}


def cell_histogram(src, top, left, cell_size, num_bins, phase_type, border, border_value):
    def pixel(y, x):
        nearest = min(max(y, 0), src.shape[0] - 1), min(max(x, 0), src.shape[1] - 1)
        return int(src[nearest]) if nearest == (y, x) or border == "replicate" else border_value

    histogram = [0.0] * num_bins
    for y, x in itertools.product(range(top, top + cell_size[0]), range(left, left + cell_size[1])):
        gx, gy = pixel(y, x + 1) - pixel(y, x - 1), pixel(y + 1, x) - pixel(y - 1, x)
        length, t = math.floor(math.hypot(gx, gy) + 0.5), math.atan2(gy, gx) / math.pi
        if phase_type == "signed":
            u = math.floor(128 * (t + 2 if t < 0 else t) + 0.5) % 256 * num_bins / 255 + 0.5
        else:
            u = math.floor(180 * (t + 1 if t < 0 else t)) * num_bins / 180 + 0.5
        k = math.floor(u)
        histogram[k % num_bins] += length * (1 - (u - k))
        histogram[(k + 1) % num_bins] += length * (u - k)
    return histogram


def block(src, top, left, block_size, norm, l2_hyst_threshold, **cells):
    v = []
    for y in range(top, top + block_size[0], cells["cell_size"][0]):
        for x in range(left, left + block_size[1], cells["cell_size"][1]):
            v += cell_histogram(src, y, x, **cells)
    size = math.sqrt(sum(v)) if norm == "l1" else math.hypot(*v)
    v = [each / (size + 0.1 * len(v)) for each in v]
    if norm != "l2hys":
        return v
    c = [min(each, float(np.float32(l2_hyst_threshold))) for each in v]
    return [each / (math.hypot(*c) + 0.001) for each in c]


def literal(src, block_stride, **params):
    tops, lefts = (range(0, src.shape[k] - params["block_size"][k] + 1, block_stride[k]) for k in (0, 1))
    return np.float32([[block(src, top, left, **params) for left in lefts] for top in tops])


@pytest.mark.parametrize("shape", [(16, 16), (27, 37)])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"norm": "l1", "phase_type": "signed", "border": "constant", "border_value": 200},
        {"norm": "l2", "num_bins": 1, "border": "constant"},
        {"cell_size": [3, 5], "block_size": [6, 15], "block_stride": [9, 5], "num_bins": 7},
        {"cell_size": [4, 2], "block_size": [4, 6], "l2_hyst_threshold": 0.05, "phase_type": "signed"},
    ],
)
def test_it_is_the_literal_definition(shape, params):
    src = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    got = kv.compute("hog_descriptor", src, backend="reference", **params)
    np.testing.assert_array_max_ulp(got, literal(src, **DEFAULTS | params), 1)


def test_angle_0_splits_between_the_first_two_bins():
    ramp = np.tile(np.arange(16, dtype=np.uint8), (16, 1))
    cells = kv.compute("hog_descriptor", ramp, backend="reference").reshape(4, 9)
    assert (cells[:, 0] == cells[:, 1]).all() and cells[:, 0].all() and not cells[:, 2:].any()


@pytest.mark.parametrize("norm", ["l1", "l2", "l2hys"])
def test_a_flat_image_gives_zeros(norm):
    assert not kv.compute(
        "hog_descriptor", np.full((16, 16), 9, np.uint8), norm=norm, backend="reference"
    ).any()
