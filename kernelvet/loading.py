"""Imports users' files, which declare kernels and operators."""

import hashlib
import importlib
import importlib.machinery
import importlib.util
import sys
import traceback
from pathlib import Path
from typing import Any

from validation.errors import UsageError
from validation.implementation import Implementation
from validation.origin import BY_MODULE, Origin

_PREFIX = "kernelvet_file_"


def users_mistake(error: BaseException) -> str | None:
    """The error with its place, if it arose under code of a file that was imported here."""
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(_PREFIX)
    ]
    return f"{places[-1]}: {type(error).__name__}: {error}" if places else None


def import_file(path: Path) -> str:
    """Import a file once, with its folder on the path as for a script, and return the module's name."""
    if not path.is_file():
        raise UsageError(f"{path} is not a file")
    path = path.resolve()
    name = f"{_PREFIX}{hashlib.blake2b(bytes(path), digest_size=6).hexdigest()}"
    if name in sys.modules:
        return name
    sys.path.insert(0, str(path.parent))
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(sys.modules[name])
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        BY_MODULE.pop(name, None)
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
        raise UsageError(f"{place}: {kind}{error}") from None
    return name


def declared_in(path: str | Path) -> list[Any]:
    """The kernels and operators that a file declares."""
    return BY_MODULE[import_file(Path(path))]


def load(path: str | Path) -> dict[str, Any]:
    """Import a file of declarations, and return the functions of its kernels by name."""
    return {each.name: each.function for each in declared_in(path) if isinstance(each, Implementation)}


def find_again(origin: Origin) -> Implementation:
    """In another process, the kernel that was declared at `origin`."""
    try:
        spec = importlib.util.find_spec(origin.module)
    except (ImportError, ValueError):
        spec = None
    if spec and spec.origin == origin.file:
        module = importlib.import_module(origin.module).__name__
    else:
        module = import_file(Path(origin.file))
    if origin.position >= len(BY_MODULE[module]):
        raise UsageError(f"{origin.file} does not declare the same kernels each time it is imported")
    return BY_MODULE[module][origin.position]
