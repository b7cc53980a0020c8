"""Where a declaration was made, so that another process can find it by importing the same file."""

import sys
from collections import defaultdict
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple


class Origin(NamedTuple):
    module: str
    file: str
    position: int


BY_MODULE: defaultdict[str, list[Any]] = defaultdict(list)
"""The kernels and operators that each module declared while it was being imported, in order."""

_IMPORTS: dict[str, object] = {}


def declare[Declaration](make: Callable[[Origin | None], Declaration]) -> Declaration:
    """Make a declaration. Its origin is None where no import would repeat it, as inside a test."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    scope = frame.f_globals if frame else {}
    module = scope.get("__name__", "__main__")
    if module == "__main__" or "__file__" not in scope or not scope.get("__spec__"):
        return make(None)
    if _IMPORTS.get(module) is not scope.get("__spec__"):  # It is being imported again.
        _IMPORTS[module], BY_MODULE[module] = scope.get("__spec__"), []
    declaration = make(Origin(module, scope["__file__"], len(BY_MODULE[module])))
    BY_MODULE[module].append(declaration)
    return declaration
