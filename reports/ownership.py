"""kernelvet replaces only files that it wrote, which it knows by how they begin."""

import os
from pathlib import Path

from validation.errors import UsageError

SIGNATURES = {
    ".jsonl": b'{"kind": "run", "format": ',
    ".html": b'<!doctype html><meta charset="utf-8"><meta name="generator" content="kernelvet">',
    ".py": b"# Written by kernelvet to reproduce a failure. The next run in this folder replaces it.\n",
}


def is_ours(path: Path) -> bool:
    """An empty file counts: a full disk leaves one, and replacing it loses nothing."""
    if path.is_symlink() or not path.is_file():
        return False
    signature = SIGNATURES[path.suffix]
    with path.open("rb") as file:
        return signature.startswith(file.read(len(signature)))


def require_replaceable(path: Path) -> None:
    if os.path.lexists(path) and not is_ours(path):
        raise UsageError(f"{path} exists and was not written by kernelvet; choose another --out")
