"""The shapes of matrix products."""

from validation.datasets.layers import CLASSIFIERS, TRANSFORMER_DENSE
from validation.datasets.shapes import around_powers_of_two
from validation.tensor import Shape

_SIDES = [1, 2, *around_powers_of_two(2, 8)]
_FEW = [5, 13, 8, 19, 6]

MATRIX_SHAPES: list[Shape] = [
    *((n, _FEW[i % 5], _FEW[i % 3] + 4) for i, n in enumerate(_SIDES)),
    *((_FEW[i % 5], n, _FEW[i % 4] + 2) for i, n in enumerate([*_SIDES, 511, 513, 1025])),
    *((_FEW[i % 4], _FEW[i % 5], n) for i, n in enumerate([*_SIDES, 513, 1023, 2049, 4097])),
    *[(1, 1, 1), (1, 300, 70), (70, 300, 1), (37, 1, 41), (32, 32, 32), (64, 48, 128), (128, 64, 256)],
    *[(67, 131, 69), (131, 36, 260), (317, 19, 331), (1031, 7, 5), (2, 3, 5, 7), (3, 17, 20, 36)],
    *[(5, 1, 33, 9), (2, 3, 9, 11, 13), (2, 1, 66, 16, 68)],
]
"""(..., M, K, N), each side swept in turn."""

LONG_SUMS: list[Shape] = [(5, 4093, 19), (1, 4096, 33), (18, 2049, 7), (64, 1024, 64), (3, 9001, 5)]
LARGE_MATRICES: list[Shape] = [*CLASSIFIERS, *TRANSFORMER_DENSE, (1025, 1023, 1027), (2, 30011, 3)]


def matrices(shape: Shape, shared: bool | None) -> tuple[Shape, Shape, Shape]:
    """The shapes of both operands and the result. A `shared` second one has no leading axes."""
    *batch, rows, depth, cols = (1,) * (3 - len(shape)) + tuple(shape)
    return (*batch, rows, depth), (*(() if shared else batch), depth, cols), (*batch, rows, cols)
