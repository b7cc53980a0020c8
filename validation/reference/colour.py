"""Full-range BT.709. The coefficients have four decimals, so integer fractions keep every step exact."""

from typing import NamedTuple

import numpy as np

from validation.tensor import Array

UNIT = 10_000
LUMA = np.array([2126, 7152, 722])
U_GAIN, V_GAIN = 5389, 6350
FROM_U, FROM_V = np.array([0, -1873, 18556]), np.array([15748, -4681, 0])


class Fractions(NamedTuple):
    numerators: Array
    denominator: int

    def floor(self) -> Array:
        return np.clip(self.numerators // self.denominator, 0, 255)


def real_yuv(rgb: Array) -> tuple[Fractions, Fractions, Fractions]:
    """Y, U and V of every pixel, before any rounding."""
    red, _, blue = np.moveaxis(rgb.astype(np.int64), -1, 0)
    luma = rgb @ LUMA
    u = U_GAIN * (UNIT * blue - luma) + 128 * UNIT**2
    v = V_GAIN * (UNIT * red - luma) + 128 * UNIT**2
    return Fractions(luma, UNIT), Fractions(u, UNIT**2), Fractions(v, UNIT**2)


def real_rgb(y: Array, u: Array, v: Array) -> Fractions:
    """From planes that `at_every_pixel` has given."""
    return Fractions(UNIT * y + FROM_U * (u - 128) + FROM_V * (v - 128), UNIT)


def at_every_pixel(y: Array, *chroma: Array) -> list[Array]:
    """Y, U and V as int64 `[H, W, 1]`, from the planes of nv12 or iyuv."""
    spread = np.dstack(chroma).repeat(2, axis=0).repeat(2, axis=1)
    return np.dsplit(np.dstack([y, spread]).astype(np.int64), 3)


def subsampled(y: Array, u: Array, v: Array, dst_format: str) -> dict[str, Array]:
    """The planes of nv12 or iyuv, from whole Y, U and V at every pixel."""
    pairs = [(each[:, 0::2] + each[:, 1::2] + 1) // 2 for each in (u, v)]
    u, v = ((each[0::2] + each[1::2]) // 2 for each in pairs)
    return {"y": y, "uv": np.dstack([u, v])} if dst_format == "nv12" else {"y": y, "u": u, "v": v}


def color_convert(*planes: Array, src_format: str, dst_format: str) -> Array | tuple[Array, ...]:
    """Converts one uint8 image of even height and width from `rgb` to `nv12` or `iyuv`, or back.

    | format | planes |
    |---|---|
    | `rgb` | `rgb [H, W, 3]` |
    | `nv12` | `y [H, W]`, `uv [H/2, W/2, 2]` with U first |
    | `iyuv` | `y [H, W]`, `u [H/2, W/2]`, `v [H/2, W/2]` |

    The colours are full-range BT.709. With `L = 0.2126 R + 0.7152 G + 0.0722 B`, each pixel has
    `Y = floor(L)`, `U = floor(0.5389 (B - L) + 128)` and `V = floor(0.6350 (R - L) + 128)`. A 2x2 block of
    U or V is averaged first along its rows, rounding up, and then between them, rounding down.

    Going back, a block shares its `u = U - 128` and `v = V - 128`, and `R = Y + 1.5748 v`,
    `G = Y - 0.1873 u - 0.4681 v` and `B = Y + 1.8556 u` are each clamped to 0..255 and rounded down.
    """
    if src_format != "rgb":
        return real_rgb(*at_every_pixel(*planes)).floor().astype(np.uint8)
    y, u, v = (each.floor() for each in real_yuv(*planes))
    return tuple(plane.astype(np.uint8) for plane in subsampled(y, u, v, dst_format).values())
