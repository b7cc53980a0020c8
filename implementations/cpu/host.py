"""The processor that Numba compiles for, and the vector width that follows from it."""

import os
import platform

import numpy as np
from llvmlite import binding
from numpy.typing import DTypeLike


def _features() -> frozenset[str]:
    # Numba's own rule, repeated here so that declaring a kernel does not import Numba.
    default = "" if os.environ.get("NUMBA_CPU_NAME", "").lower() == "generic" else None
    chosen = os.environ.get("NUMBA_CPU_FEATURES", default)
    listed = binding.get_host_cpu_features().flatten() if chosen is None else chosen
    return frozenset(feature[1:] for feature in listed.split(",") if feature.startswith("+"))


FEATURES = _features()
X86 = platform.machine().lower() in ("x86_64", "amd64")
AVX512 = {"avx512bw", "avx512dq", "avx512vl"} <= FEATURES
HAS_QUADS = "avx512vnni" in FEATURES if AVX512 else "avxvnni" in FEATURES
"""Whether one instruction multiplies and adds four bytes."""
VECTOR_BYTES = 64 if AVX512 else 32 if "avx2" in FEATURES else 16


def lanes_of(dtype: DTypeLike) -> int:
    """How many elements fill one register."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


LANES = lanes_of("float32")
