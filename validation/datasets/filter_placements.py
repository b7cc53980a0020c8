"""The shapes of convolution layers, and the ways in which their filters are placed."""

from validation.datasets.algebra import axes, mix
from validation.datasets.shapes import around_powers_of_two
from validation.tensor import Shape

_SIDES = [1, 2, *around_powers_of_two(2, 6)]
_FEW = [3, 5, 2, 8, 6]

SHAPES: list[Shape] = [
    *((1, n, _FEW[i % 5], 6 + i % 3, 7 + i % 4) for i, n in enumerate([*_SIDES, 127, 129, 257])),
    *((1, _FEW[i % 5], n, 5 + i % 3, 6 + i % 4) for i, n in enumerate([*_SIDES, 127, 128, 129, 257])),
    *((1, _FEW[i % 3], _FEW[i % 4], 5 + i % 4, n) for i, n in enumerate([*_SIDES, 127, 129, 256, 513, 2049])),
    *((1, _FEW[i % 4], _FEW[i % 3], n, 7 + i % 3) for i, n in enumerate([1, 2, 3, 16, 33, 65, 257])),
    *[
        (1, 1, 1, 1, 1),
        (2, 3, 4, 9, 11),
        (3, 8, 16, 8, 8),
        (5, 4, 7, 3, 5),
        (2, 32, 64, 14, 14),
        (2, 16, 16, 16, 16),
    ],
    *[(1, 3, 24, 67, 71), (2, 19, 67, 21, 23), (1, 64, 32, 12, 20)],
]
"""(N, C, O, H, W), each swept in turn."""

DEPTHWISE_SHAPES: list[Shape] = [
    *dict.fromkeys((n, max(c, o), h, w) for n, c, o, h, w in SHAPES),
    *((1, 1, n, 9) for n in range(4, 10)),
]
LONG_SUMS: list[Shape] = [(1, 449, 5, 4, 5), (1, 256, 16, 6, 6), (2, 341, 3, 3, 7)]

LAYOUTS = axes(layout=["NCHW", "NHWC"])
FILTERS = mix(
    LAYOUTS
    * axes(size=[*[(3, 3)] * 4, (1, 1), (1, 1), (5, 5), (2, 2), (1, 3), (4, 1), (2, 5), (3, 2), (7, 7)]),
    stride=[None, None, None, None, [2, 2], [2, 2], [1, 2], [2, 1], [3, 2], [2, 4], [3, 3]],
    # The last two are larger than most filters, so that some outputs meet no input at all.
    padding=[
        None,
        None,
        None,
        *[[1, 1, 1, 1]] * 3,
        [2, 2, 2, 2],
        [0, 1, 0, 1],
        [1, 0, 0, 0],
        [0, 0, 2, 1],
        [2, 0, 1, 3],
        [4, 5, 6, 3],
        [0, 8, 8, 0],
    ],
)
DILATIONS = axes(dilation=[None, None, None, None, None, [2, 2], [1, 2], [3, 1], [2, 3]])
