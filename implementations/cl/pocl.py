"""What PoCL needs: a linker, and a cache of compiled kernels that is clear of damaged files.

PoCL compiles a kernel at its first launch, so its cache holds what a program's binary does not.
It trusts that cache, and aborts the process over a file that it cannot load.
"""

import contextlib
import os
import re
import struct
import sys
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from validation.cache import cache_folder

POCL = "Portable Computing Language"
LONGEST_BUILD_SECONDS = 600


def needs_linker(version: str) -> bool:
    """PoCL 7.2, as pip installs it, has one built in."""
    return sys.platform == "linux" and [*map(int, re.findall(r"\d+", version)[:2])] < [7, 2]


def _is_whole_library(data: bytes) -> bool:
    """A 64-bit ELF file ends with its section headers. Other formats are taken on trust, where native."""
    if not data.startswith(b"\x7fELF\x02"):
        return data.startswith((b"\x7fELF\x01", b"\xcf\xfa\xed\xfe"))
    start, size, count = struct.unpack_from("=Q10xHH", data.ljust(64), 40)
    return start + size * count <= len(data)


def _is_whole_bitcode(data: bytes) -> bool:
    """LLVM bitcode is a magic number and blocks that state their lengths. Apple's has a wrapper."""
    end = 4
    while end + 8 <= len(data):
        end += 8 + 4 * int.from_bytes(data[end + 4 : end + 8], "little")
    return data.startswith(b"\xde\xc0\x17\x0b") or (data.startswith(b"BC\xc0\xde") and 4 < end == len(data))


def remove_damaged(folder: Path) -> None:
    """Delete files that are cut short or overwritten, looking at those changed since the last look."""
    checks = {".so": _is_whole_library, ".bc": _is_whole_bitcode}
    stamp = folder / "checked"
    with contextlib.suppress(OSError):
        since = stamp.stat().st_mtime_ns if stamp.exists() and not stamp.stat().st_size else 0
        started = folder / f"checking-{os.getpid()}"
        started.touch()
        # Finished files lie in folders named by their hash; those at the top are being written.
        for parent, _, names in os.walk(folder):
            for name in names if parent != str(folder) else ():
                if is_whole := checks.get(name[-3:]):
                    path = Path(parent, name)
                    with contextlib.suppress(OSError):
                        if path.stat().st_ctime_ns >= since and not is_whole(path.read_bytes()):
                            path.unlink()
        started.replace(stamp)


def _remove_leftovers(folder: Path) -> None:
    """PoCL leaves an empty file behind for each build."""
    for path in folder.glob("tempfile_*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < time.time() - LONGEST_BUILD_SECONDS:
                path.unlink()


@cache
def _checked_folder() -> Path:
    folder = cache_folder("pocl")
    remove_damaged(folder)
    _remove_leftovers(folder)
    return folder


@contextlib.contextmanager
def pocl_cache() -> Iterator[None]:
    """PoCL, if it starts meanwhile, keeps its cache in ours, unless the user has named another place."""
    if "POCL_CACHE_DIR" in os.environ:
        yield
        return
    os.environ["POCL_CACHE_DIR"] = str(_checked_folder())
    try:
        yield
    finally:
        del os.environ["POCL_CACHE_DIR"]
