"""Writes cases as vectors: inputs and expected outputs, for targets that run no Python."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernelvet.contract import Contract
from kernelvet.engine.examination import Subject
from kernelvet.engine.job import keyword_filter
from kernelvet.engine.options import Options
from kernelvet.engine.selection import select_cases
from kernelvet.engine.tasks import users_kernels
from kernelvet.vectors.files import FORMAT, MAX_BYTES
from validation.case import Case
from validation.catalogue import find_operator, operators
from validation.errors import UsageError
from validation.implementation import Implementation
from validation.tensor import Array
from validation.tolerances import load_tolerances


def _chosen_cases(words: Sequence[str], options: Options, keyword: str) -> dict[str, list[Case]]:
    """Of named operators all cases; of a `FILE.py`, those that fit its kernels."""
    kernels = users_kernels([each for each in words if each.endswith(".py")])
    for name in (each for each in words or operators() if not each.endswith(".py")):
        kernels.append(Implementation(find_operator(name).name, print, name, Path(), "numpy", plan=True))
    matches, chosen = keyword_filter(keyword), dict[str, list[Case]]()
    for kernel in kernels:
        for case in select_cases(Contract(kernel), options)[0]:
            if matches(f"{kernel.operator}/{case.id}"):
                chosen.setdefault(kernel.operator, []).append(case)
    if not chosen:
        raise UsageError("no case is selected")
    return chosen


def _entry(number: int, subject: Subject, arrays: dict[str, Array]) -> dict[str, Any]:
    truth, call = subject.truth, subject.call
    inputs = {name: array for name, array in truth.inputs.items() if array is not None}
    outputs = {
        name: array if (valid := truth.valid(name)) is None else np.where(valid, array, 0)
        for name, array in truth.expected.items()
    }
    # Another platform's float64 functions may tip the one rounding.
    floats = [np.finfo(each.dtype) for each in outputs.values() if each.dtype.kind == "f"]
    entry: dict[str, Any] = {
        "id": f"{number:03}",
        "name": subject.case.id,
        "params": {name: value for name, value in call.params.items() if value is not None},
        "atol": max((float(each.smallest_subnormal) for each in floats), default=0),
        "rtol": max((float(each.eps) for each in floats), default=0),
    }
    for side, tensors in (("inputs", inputs), ("outputs", outputs)):
        entry[side] = {name: f"{entry['id']}.{name}" for name in tensors}
        arrays |= {entry[side][name]: array for name, array in tensors.items()}
    regions = {info.valid_region for info in call.outputs.values()}
    if len(regions) == 1 and (region := regions.pop()):
        entry["valid"] = region._asdict()
    return entry


def export_vectors(
    words: Sequence[str], options: Options, keyword: str, folder: Path, raw: bool
) -> Iterator[str]:
    """Yields a line for each operator when its files are written. Replaces nothing."""
    chosen, tolerances = _chosen_cases(words, options, keyword), load_tolerances(options.tolerances)
    for name, cases in chosen.items():
        for path in (folder / f"{name}.npz", folder / name):
            if path.exists() or path.is_symlink():
                raise UsageError(f"{path} exists; choose another --out")
        if sum(info.nbytes for case in cases for info in case.call.tensors) > MAX_BYTES:
            raise UsageError(
                f"the cases of {name} are past a vector file's {MAX_BYTES:,} bytes; narrow them with -k"
            )
    folder.mkdir(parents=True, exist_ok=True)
    for name, cases in chosen.items():
        arrays: dict[str, Any] = {}
        entries = [_entry(number, Subject(case, tolerances), arrays) for number, case in enumerate(cases)]
        document = {
            "format": FORMAT,
            "operator": name,
            "source": f"kernelvet, seed {options.seed}",
            "cases": entries,
        }
        np.savez_compressed(folder / f"{name}.npz", cases=json.dumps(document), **arrays)
        if raw:
            _write_raw(folder / name, document, arrays)
        yield f"{folder / name}.npz: {len(cases)} cases"


def _write_raw(folder: Path, document: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Expected outputs have a name of their own, so that judging this very folder cannot pass."""
    folder.mkdir()
    expected = {key for entry in document["cases"] for key in entry["outputs"].values()}
    files = {}
    for key, array in arrays.items():
        files[key] = {
            "file": f"{key}{'.expected' * (key in expected)}.bin",
            "dtype": array.dtype.name,
            "shape": array.shape,
        }
        array.astype(array.dtype.newbyteorder("<")).tofile(folder / str(files[key]["file"]))
    (folder / "manifest.json").write_text(
        json.dumps(document | {"arrays": files}, indent=1), encoding="utf-8"
    )
