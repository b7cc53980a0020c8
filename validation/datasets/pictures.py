"""Real photographs as inputs: the one that matplotlib ships, and users' own."""

import importlib.util
from functools import cache
from pathlib import Path

import numpy as np

from validation.errors import UsageError
from validation.tensor import Array, TensorInfo

PHOTO_SHAPE = (600, 512)
MAX_PIXELS = 2**26


@cache
def sample_photo() -> Path:
    # Importing matplotlib would cost more than the cases that use its picture.
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data" / "sample_data" / "grace_hopper.jpg"


@cache
def read_picture(path: Path, colour: bool = False) -> Array:
    """A picture as uint8 `[H, W]`, or `[H, W, 3]` in colour, upright and without its alpha."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            if stored.width * stored.height > MAX_PIXELS:
                size = f"{stored.width}x{stored.height}"
                raise UsageError(f"{path} has {size} pixels; the limit is {MAX_PIXELS:,}")
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # 16 bits, which convert() would clip instead of scale
                image = Image.fromarray((np.clip(np.asarray(image), 0, 65535) >> 8).astype(np.uint8))
            return np.asarray(image.convert("RGBA").convert("RGB" if colour else "L"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise UsageError(f"cannot read the picture {path}: {error}") from None


def picture_values(path: Path, rng: np.random.Generator, info: TensorInfo) -> Array:
    """The picture itself if it has this shape; otherwise a random crop of it, tiled where it is too small."""
    colour = info.ndim == 3 and info.cols == 3
    picture = read_picture(path, colour)
    wanted = info.shape[:2] if colour else (info.rows, info.cols)
    rows, cols = (
        (rng.integers(max(1, available - length + 1)) + np.arange(length)) % available
        for available, length in zip(picture.shape, wanted, strict=False)
    )
    return picture[rows][:, cols].reshape(info.shape)
