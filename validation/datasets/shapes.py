"""Shapes aimed at the ways kernels break: tails, tiny sizes, powers of two, seams and leading axes."""

from validation.tensor import Shape
from validation.window import round_up


def around_powers_of_two(low: int, high: int) -> list[int]:
    return [2**power + offset for power in range(low, high + 1) for offset in (-1, 0, 1)]


TENSOR_SHAPES: list[Shape] = [
    *((length,) for length in [1, 2, *around_powers_of_two(2, 12), 6, 23, 100, 8193, 16385, 32769]),
    *[(65537,), (131075,), (1, 1), (2, 3), (7, 1), (1, 37), (3, 16), (5, 33), (4, 64), (3, 129), (67, 5)],
    *[(2, 1025), (259, 19), (2, 4099), (317, 331), (2, 3, 5), (3, 1, 67), (2, 8, 32), (2, 3, 5, 19)],
    (2, 1, 3, 2, 9),
]

LARGE_TENSOR_SHAPES: list[Shape] = [(2**20 + 1,), (1081, 1921), (3, 64, 57, 113), (70001, 3)]

_WIDTHS = [1, 2, *around_powers_of_two(2, 12)]
_HEIGHTS = [1, 2, *around_powers_of_two(2, 6), 127, 129, 255, 257, 513, 1025]

PLANE_SHAPES: list[Shape] = [
    *((11 + index % 4, width) for index, width in enumerate(_WIDTHS)),
    *((height, (19, 13, 37)[index % 3]) for index, height in enumerate(_HEIGHTS)),
    *[(1, 1), (2, 2), (3, 3), (1, 70), (48, 64), (67, 131), (130, 259), (317, 331)],
]
"""Single images. The other side of a swept one is long enough to leave a valid region under 9x9."""

IMAGE_SHAPES: list[Shape] = [*PLANE_SHAPES, (2, 1, 5), (3, 11, 21), (2, 16, 64), (2, 3, 13, 35), (5, 35, 67)]

LARGE_IMAGE_SHAPES: list[Shape] = [(480, 640), (1080, 1920), (1081, 1923), (9, 16385), (4099, 33), (66000, 9)]

BENCHMARK_IMAGES: list[Shape] = [(240, 320), (1080, 1920), (2160, 3840)]

BENCHMARK_TENSORS: list[Shape] = [(8, 8), (256, 256), (2048, 1024), (8192, 4096)]


def enlarged(shapes: list[Shape], smallest: tuple[int, int] = (1, 1), multiple: int = 1) -> list[Shape]:
    """The shapes with each side of their images at least `smallest`, and a multiple of `multiple`."""
    grown = (
        (*shape[:-2], *(round_up(max(n, low), multiple) for n, low in zip(shape[-2:], smallest, strict=True)))
        for shape in shapes
    )
    return list(dict.fromkeys(grown))
