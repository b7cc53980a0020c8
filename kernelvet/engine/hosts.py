"""Other machines as pytest-xdist workers, reached through ssh."""

import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path

from kernelvet.packages import OWN_PACKAGES, ROOT
from validation.errors import UsageError, unknown
from validation.implementation import DECLARED

KEYS = ("python", "device", "workers", "ssh_config")


def worker_specs(host: str) -> list[str]:
    """From `[USER@]HOST[,KEY=VALUE...]` to pytest-xdist's descriptions of its workers."""
    address, *pairs = host.split(",")
    if not address or address.startswith("-") or len(address.split()) > 1 or "//" in host:
        raise UsageError(f"--host takes [USER@]HOST[,KEY=VALUE...], not {host!r}")
    settings = {"python": sys.executable, "workers": "1"} | {
        k: v for k, _, v in (each.partition("=") for each in pairs)
    }
    for key in settings.keys() - KEYS:
        raise UsageError(unknown("key in --host", key, KEYS))
    workers = settings.pop("workers")
    if not workers.isdecimal() or int(workers) < 1:
        raise UsageError(f"workers in --host must be a number from 1, not {workers!r}")
    if "device" in settings:
        settings["env:KERNELVET_DEVICE"] = settings.pop("device")
    settings["env:PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # A host that dies without closing its connection must not hold its cases for ever.
    ssh = f"ssh=-oBatchMode=yes -oServerAliveInterval=15 -oConnectTimeout=30 {address}"
    return ["//".join([ssh, *(f"{key}={value}" for key, value in settings.items())])] * int(workers)


def fingerprint(files: Iterable[str]) -> str:
    """Of all that decides a verdict: a worker with other code would answer another question."""
    digest = hashlib.sha256()
    own = (path for package in OWN_PACKAGES for path in sorted((ROOT / package).rglob("*")))
    for path in [*(each for each in own if each.suffix in (".py", ".cl", ".h")), *map(Path, files)]:
        digest.update(path.read_bytes() if path.is_file() else b"")
    for kernel in DECLARED:
        if kernel.source and not kernel.backend:
            from implementations.cl.library import load_source

            digest.update(load_source(kernel).encode())
    return digest.hexdigest()
