"""Binds our top-level packages, whose plain names a user's own folders could otherwise shadow."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
OWN_PACKAGES = ("kernelvet", "validation", "implementations", "reports")


def bind_own_packages() -> None:
    for name in OWN_PACKAGES:
        spec = importlib.machinery.PathFinder.find_spec(name, [str(ROOT)])
        assert spec and spec.loader and spec.origin
        if name not in sys.modules:
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        elif not Path(getattr(sys.modules[name], "__file__", None) or ROOT).samefile(spec.origin):
            raise ImportError(f"kernelvet needs the package name {name}, which {sys.modules[name]} has")
