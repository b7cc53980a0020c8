"""A function gets the keywords that it names: kernels, references and case builders alike."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=1024)
def _named(function: Callable[..., Any]) -> frozenset[str] | None:
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return None if takes_all else frozenset(parameters)


def names(function: Callable[..., Any], keyword: str) -> bool:
    named = _named(function)
    return named is None or keyword in named


def keywords_for(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in offered.items() if names(function, name)}
