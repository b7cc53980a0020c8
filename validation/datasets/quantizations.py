"""Quantization parameters for cases."""

from typing import Any

import numpy as np

from validation.tensor import storage_type


def random_quant(rng: np.random.Generator, data_type: str, span: float | None = None) -> dict[str, Any]:
    """A scale that spreads the type over about `span` (by default 2 to 64), and an offset.

    One scale in three is a power of two, which makes ties; one offset in three is at an end of the range.
    """
    limits = np.iinfo(storage_type(data_type))
    scale = (span or 2 ** rng.uniform(1, 6)) / 2**limits.bits
    if rng.random() < 1 / 3:
        scale = 2 ** np.round(np.log2(scale))
    offset = rng.choice([limits.min, limits.max, *rng.integers(limits.min, limits.max, 4)])
    return {"scale": float(np.float32(scale)), "offset": 0 if limits.dtype == np.int16 else int(offset)}
