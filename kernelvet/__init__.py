"""Tells the author of a compute kernel whether it is right, how accurate it is and how fast."""

import importlib
from typing import TYPE_CHECKING, Any

from kernelvet.packages import bind_own_packages

if TYPE_CHECKING:
    from kernelvet.public import *  # noqa: F403

bind_own_packages()


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without NumPy.
    if name == "__all__" or not name.startswith("_"):
        public = importlib.import_module("kernelvet.public")
        if name == "__all__" or name in public.__all__:
            return globals().setdefault(name, getattr(public, name))
    raise AttributeError(f"module 'kernelvet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
