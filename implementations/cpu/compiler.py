"""Compiles kernels with Numba and keeps the machine code on disk.

Numba's own cache misses edits to other files and never hits for closures, so this one has its own key.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import re
import sys
import time
import typing
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import types
from numba.core import compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from implementations.cpu.bridge import RowsType
from implementations.cpu.jit import IMPORTED_AT
from implementations.cpu.memory import Rows
from implementations.cpu.wrapper import KernelCompiler
from validation.cache import cache_folder

PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^\s*(?:from|import) implementations\.cpu([\w.]*)(?: import (\([^)]*\)|.*))?", re.M)
_DIGEST_SIZE = hashlib.sha256().digest_size

COMPILED: list[str] = []
"""The kernels that this process did not find on disk."""

_LOADED: dict[str, Any] = {}
_folder = functools.cache(cache_folder)


@functools.cache
def _read(source: Path) -> tuple[str, list[Path]]:
    """A file's digest, and the files of this package that it imports."""
    text = source.read_text(encoding="utf-8")
    if IMPORTED_AT < source.stat().st_mtime <= time.time():
        text += uuid.uuid4().hex  # This process may hold the old code, which must not be stored as the new.
    imported = []
    for module, names in _IMPORT.findall(text):
        path = PACKAGE.joinpath(*module.split("."))
        if path.is_dir():
            imported += [path / f"{name}.py" for name in re.findall(r"\w+", names)]
        else:
            imported.append(path.with_suffix(".py"))
    return hashlib.sha256(text.encode()).hexdigest(), [path for path in imported if path.is_file()]


@functools.cache
def _source_digests(source: Path) -> list[str]:
    sources = [source, Path(__file__)]
    for each in sources:
        sources += [path for path in dict.fromkeys(_read(each)[1]) if path not in sources]
    return [_read(each)[0] for each in sources]


def _plain(constant: Any) -> bool:
    if isinstance(constant, tuple):
        return all(map(_plain, constant))
    return isinstance(constant, str | int | float | np.generic | np.dtype | None)


def _key(factory: Callable[..., Any], constants: tuple[Any, ...]) -> str:
    if not _plain(constants):
        raise TypeError(f"{factory.__name__} takes numbers, strings, dtypes and tuples, not {constants}")
    versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    machine = cpu_target.target_context.codegen().magic_tuple()
    sources = _source_digests(Path(inspect.getfile(factory)))
    described = repr((factory.__qualname__, constants, sources, versions, machine))
    return f"{factory.__name__.strip('_')}_{hashlib.sha256(described.encode()).hexdigest()[:32]}"


def _numba_type(annotation: Any) -> types.Type:
    if annotation is Rows:
        return RowsType()
    if typing.get_origin(annotation) is tuple:
        return types.Tuple([_numba_type(each) for each in typing.get_args(annotation)])
    if issubclass(annotation, tuple):
        fields = typing.get_type_hints(annotation).values()
        return types.BaseTuple.from_types([_numba_type(each) for each in fields], annotation)
    return numba.from_dtype(np.dtype(np.float32 if annotation is float else annotation))


def _compile(function: Any, name: str) -> Any:
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
    function.__qualname__ = name  # The symbol must differ from that of every other cached kernel.
    dispatcher = numba.njit(
        function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=KernelCompiler
    )
    dispatcher.compile(signature)
    COMPILED.append(name)
    return dispatcher.overloads[signature]


def _load(file: Path) -> Any:
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    digest, payload = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
    if hashlib.sha256(payload).digest() != digest:
        return None
    rtsys.initialize(cpu_target.target_context)
    return compiler.CompileResult._rebuild(cpu_target.target_context, *pickle.loads(payload))


def _save(file: Path, result: Any) -> None:
    payload = serialize.dumps(result._reduce())
    draft = file.with_suffix(f".{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):  # A full disk costs only the next process's time.
        draft.write_bytes(hashlib.sha256(payload).digest() + payload)
        draft.replace(file)


@global_compiler_lock
def load_or_compile(factory: Callable[..., Any], constants: tuple[Any, ...], named: Mapping[str, Any]) -> Any:
    name = _key(factory, (constants, tuple(named.items())))
    if name not in _LOADED:
        file = _folder("cpu") / f"{name}.bin"
        result = _load(file)
        if result is None:
            result = _compile(factory(*constants, **named), name)
            _save(file, result)
        _LOADED[name] = result
    return _LOADED[name]
