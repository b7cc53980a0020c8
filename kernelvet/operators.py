"""Each operator as a documented function: `kv.operators.sobel(src)` is `kv.compute("sobel", src)`."""

from collections.abc import Callable
from typing import Any

from kernelvet import api, manual
from validation import catalogue
from validation.errors import InvalidArgument


def __getattr__(name: str) -> Callable[..., Any]:
    try:
        operator = catalogue.find_operator(name)
    except InvalidArgument as error:
        raise AttributeError(str(error)) from None

    def compute(*inputs: Any, **params: Any) -> Any:
        return api.compute(name, *inputs, **params)

    compute.__name__ = compute.__qualname__ = name
    compute.__doc__ = manual.entry(operator)
    return compute


def __dir__() -> list[str]:
    return list(catalogue.operators())
