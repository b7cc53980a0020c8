"""Where compiled kernels and tuning choices are kept between runs."""

import contextlib
import os
import tempfile
from functools import cache
from pathlib import Path

import platformdirs


@cache
def _for_this_process() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="kernelvet-", ignore_cleanup_errors=True)


def cache_folder(purpose: str) -> Path:
    """A folder under `KERNELVET_CACHE` or the user's cache; a temporary one if that cannot be written."""
    folder = Path(os.environ.get("KERNELVET_CACHE") or platformdirs.user_cache_dir("kernelvet"), purpose)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        folder = Path(_for_this_process().name, purpose)
        folder.mkdir(exist_ok=True)
    return folder
