"""Reads vector files: an `.npz` of arrays whose `cases` entry is JSON, or JSON alone for the windows."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from validation.errors import UsageError, require
from validation.params import Integer, ListOf, Real
from validation.tensor import Array, TensorInfo, ValidRegion

FORMAT = 1
MAX_BYTES = 2**31
"""Of one file, unpacked."""

_UNREADABLE = (OSError, ValueError, TypeError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Vector:
    operator: str
    id: str
    params: Mapping[str, Any]
    inputs: Mapping[str, Array]
    outputs: Mapping[str, Array]
    atol: float
    rtol: float
    valid: ValidRegion | None

    def objection(self, outputs: Mapping[str, Array], defined: Mapping[str, Array | None]) -> str | None:
        """What keeps these outputs from matching, within the vector's own tolerance."""
        if len(outputs) != len(self.outputs):
            return f"the vector has {len(self.outputs)} outputs, the operator {len(outputs)}"
        for (name, got), want in zip(outputs.items(), self.outputs.values(), strict=True):
            if (got.shape, got.dtype) != (want.shape, want.dtype.newbyteorder("=")):
                found, wanted = (TensorInfo(each.shape, each.dtype) for each in (got, want))
                return f"{name} is {found}, but the vector has {wanted}"
            mask = defined[name]
            compared = np.broadcast_to(True if mask is None else mask, got.shape)
            if self.valid:
                region = np.zeros(got.shape, bool)
                region[self.valid.slices] = True
                if (region != compared).any():
                    return f"the valid region of {name} is not the vector's {self.valid}"
            with np.errstate(invalid="ignore"):
                close = np.isclose(
                    got.astype(float), want.astype(float), self.rtol, self.atol, equal_nan=True
                )
            if (wrong := compared & ~close).any():
                at = tuple(int(each) for each in np.unravel_index(wrong.argmax(), wrong.shape))
                count = f"{np.count_nonzero(wrong)} of {wrong.size} elements of {name}"
                return f"{count} differ; at {list(at)} the vector has {want[at]}, not {got[at]}"
        return None


def vector_files(paths: Iterable[str]) -> list[Path]:
    files = []
    for path in map(Path, paths):
        found = sorted([*path.glob("*.npz"), *path.glob("windows.json")]) if path.is_dir() else [path]
        if not found or not path.exists():
            raise UsageError(f"{path} {'holds no vector files' if path.exists() else 'does not exist'}")
        files += found
    return files


def _document(text: str) -> Any:
    document = json.loads(text)
    require(document["format"] == FORMAT, f"it has format {document['format']}; this release reads {FORMAT}")
    return document


def _problem(path: Path, error: Exception) -> UsageError:
    return UsageError(
        f"{path} is no vector file: {f'it lacks {error}' if isinstance(error, KeyError) else error}"
    )


def read_windows(path: Path) -> list[dict[str, Any]]:
    try:
        require(path.stat().st_size <= MAX_BYTES, f"it is past the limit of {MAX_BYTES:,} bytes")
        cases = _document(path.read_text(encoding="utf-8-sig"))["cases"]
        return [{key: case[key] for key in ("id", "function", "args", "window")} for case in cases]
    except (KeyError, *_UNREADABLE) as error:
        raise _problem(path, error) from None


def read_vectors(path: Path) -> list[Vector]:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        require(unpacked <= MAX_BYTES, f"it unpacks to {unpacked:,} bytes, past the limit of {MAX_BYTES:,}")
        with np.load(path, allow_pickle=False) as arrays:
            document = _document(str(arrays["cases"]))
            return [_vector(document["operator"], case, arrays) for case in document["cases"]]
    except (KeyError, MemoryError, *_UNREADABLE) as error:
        raise _problem(path, error) from None


def _vector(operator: str, case: Mapping[str, Any], arrays: Mapping[str, Array]) -> Vector:
    inputs, outputs = (
        {name: arrays[key] for name, key in case[side].items()} for side in ("inputs", "outputs")
    )
    atol, rtol = (Real(0, math.inf, double=True).parse(key, case[key]) for key in ("atol", "rtol"))
    region = case.get("valid")
    valid = region and ValidRegion(
        *(tuple(ListOf(Integer(0)).parse(key, region[key])) for key in ("anchor", "shape"))
    )
    return Vector(str(operator), str(case["id"]), dict(case["params"]), inputs, outputs, atol, rtol, valid)
