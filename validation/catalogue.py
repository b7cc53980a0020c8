"""Finds operators by importing their declarations, so that adding one touches no list."""

import importlib
import pkgutil
from functools import cache

from validation.errors import InvalidArgument, unknown
from validation.operator import DECLARED, Operator


@cache
def import_all(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)


def operators() -> dict[str, Operator]:
    import_all("validation.fixtures")
    return dict(sorted(DECLARED.items()))


def find_operator(name: str) -> Operator:
    import_all("validation.fixtures")
    if name not in DECLARED:
        raise InvalidArgument(unknown("operator", name, sorted(DECLARED)))
    return DECLARED[name]
