"""The contract that every built-in CPU kernel declares."""

from collections.abc import Callable
from typing import Any

from validation.implementation import implementation


def cpu_kernel[Function: Callable[..., Any]](
    operator: str, **contract: Any
) -> Callable[[Function], Function]:
    """Declare `def plan(call, *, threads) -> Run`. Three threads put seams into even the smallest case."""
    shared = {"backend": "cpu", "plan": True, "settings": {"threads": [None, 3]}, "timeout": 300}
    return implementation(operator, **shared | contract)
