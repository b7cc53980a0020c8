"""Where compiled kernels and tuning choices are kept between runs."""

import contextlib
import os
import tempfile
from pathlib import Path

import platformdirs


def cache_folder(purpose: str) -> Path:
    """A folder under `KERNELVET_CACHE` or the user's cache; a fresh one if that cannot be written."""
    folder = Path(os.environ.get("KERNELVET_CACHE") or platformdirs.user_cache_dir("kernelvet"), purpose)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else Path(tempfile.mkdtemp(prefix="kernelvet-"))
