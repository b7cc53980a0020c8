"""Finds the kernels of a backend."""

from validation.catalogue import import_all
from validation.errors import UsageError, unknown
from validation.implementation import DECLARED, Implementation

BUILT_IN = ("cpu", "cl")


def backend_kernels(backend: str) -> list[Implementation]:
    if backend in BUILT_IN:
        import_all(f"implementations.{backend}.kernels")
    kernels = [each for each in DECLARED if each.backend == backend]
    if not kernels and backend not in BUILT_IN:
        declared = {each.backend for each in DECLARED if each.backend}
        raise UsageError(unknown("backend", backend, sorted({"reference", *BUILT_IN, *declared})))
    return kernels
