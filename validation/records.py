"""Result records: the lines of `results.jsonl`. Each has a `kind`; the first describes the run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from validation.errors import UsageError

FORMAT = 1
RESULTS_FILE = "results.jsonl"

Status = Literal["passed", "failed", "crashed", "skipped"]


class RunRecord(TypedDict):
    kind: Literal["run"]
    format: int
    command: str
    started: str
    """UTC, in ISO 8601."""
    mode: str
    seed: int
    tolerances: str
    """"strict", "relaxed", or the name of a user's table."""
    versions: dict[str, str]
    shard: NotRequired[tuple[int, int]]
    """Which part of how many, counted from 1."""
    selection: NotRequired[str]
    """What the shards of one run have in common: a digest of the ids of all its cases."""


class ContractRecord(TypedDict):
    """What a kernel's own declaration leaves unchecked."""

    kind: Literal["contract"]
    operator: str
    implementation: str
    left_out: int
    """How many of the operator's cases lie outside the contract."""
    reason: str


class Picture(TypedDict):
    """Where an output is wrong, reduced to a grid of at most 64 by 96 cells."""

    shape: list[int]
    rows: list[str]
    """A character a cell: "#" holds a wrong element, "." none, and " " nothing that is defined."""


class Failure(TypedDict):
    cause: str
    """The likely cause in a few words. Failures of one kernel with the same cause are shown once."""
    message: str
    """Several lines of plain text: how many elements, the worst one, or a log."""
    command: NotRequired[str]
    """Reruns the case."""
    smallest: NotRequired[str]
    """The id of the smallest failing case found; only the first failure of a cause is shrunk."""
    script: NotRequired[str]
    """The text of a Python program that reproduces the failure."""
    picture: NotRequired[Picture]


class CaseRecord(TypedDict):
    kind: Literal["case"]
    operator: str
    implementation: str
    """"cpu", "cl", a user's function, or "validate" for invalid arguments, which no kernel sees."""
    case: str
    status: Status
    data_type: NotRequired[str]
    function: NotRequired[str]
    device: NotRequired[str]
    host: NotRequired[str]
    reason: NotRequired[str]
    """Why it was skipped."""
    elements: NotRequired[int]
    """How many were compared."""
    error: NotRequired[float | None]
    """Of the element nearest to (or furthest past) its limit; None if infinite, as for a wrong NaN."""
    limit: NotRequired[float]
    unit: NotRequired[str]
    """"ULP" or "steps". A correctly rounded element has error 0."""
    worst_input: NotRequired[float]
    largest_error: NotRequired[float | None]
    """Of a sweep: the largest error, however wide the limit is there."""
    largest_error_input: NotRequired[float | None]
    tolerance: NotRequired[str]
    """The limit in force, in words."""
    tolerance_reason: NotRequired[str]
    curve: NotRequired[list[tuple[float, float, float]]]
    """For a function of one float: (input, error, limit) of the worst element in each range of inputs."""
    seconds: NotRequired[float]
    """The whole case, with its reference."""
    kernel_seconds: NotRequired[float]
    """The kernel's quickest call."""
    failure: NotRequired[Failure]


class MutantRecord(TypedDict):
    """A fault that `mutate` planted in a line of source, and what became of it."""

    kind: Literal["mutant"]
    operator: str
    implementation: str
    mutant: str
    file: str
    line: int
    before: str
    after: str
    outcome: Literal["caught", "survived", "equivalent", "uncompiled"]
    caught_by: NotRequired[str]
    reason: NotRequired[str]
    """Why it counts as equivalent."""


class Timing(TypedDict):
    seconds: float
    """The median of the samples."""
    least: float
    spread: float | None
    """The interquartile range as a share of the median; None with fewer than three samples."""
    samples: int


class PeerResult(TypedDict, total=False):
    """Another library on the same workload and hardware: a `Timing`, or why it was `skipped`."""

    name: str
    skipped: str
    seconds: float
    least: float
    spread: float | None
    samples: int
    within: bool
    """Whether its result meets the tolerance in force."""
    error: float | None
    limit: float
    unit: str
    differs: str
    """How its definition differs from the operator's."""


class BenchRecord(Timing):
    """The speed of a kernel on one workload. It follows the record of the case that it passed."""

    kind: Literal["bench"]
    operator: str
    implementation: str
    case: str
    data_type: str
    device: str
    hardware: str
    """The processor or GPU, as its `MachineRecord` names it."""
    clock: str
    """"wall" or "device events"."""
    settings: dict[str, str]
    bytes: int
    """Read and written, counting each tensor once."""
    operations: NotRequired[float]
    copy_seconds: float
    """For a copy that moves as many bytes."""
    limit_seconds: float
    """The longer of that copy and of the operations at the arithmetic peak."""
    build_seconds: float
    """Planning, and what the first call took beyond a usual one. Caches shorten it."""
    transfer_seconds: NotRequired[float]
    """The inputs to the device and the outputs back."""
    run_seconds: NotRequired[float]
    """`op.run` on NumPy arrays."""
    compute_seconds: NotRequired[float]
    peers: list[PeerResult]


class MachineRecord(TypedDict):
    """The measured limits of a processor or a GPU, and the libraries that were sought for it."""

    kind: Literal["machine"]
    hardware: str
    threads: NotRequired[int]
    bandwidth: float
    """Bytes read and written a second, by a copy far larger than the caches."""
    peak: float
    """float32 operations a second, a fused multiply-add counting as two."""
    peers: dict[str, str]
    """Each library's version."""
    missing: dict[str, str]
    """Why each of the others cannot be used."""


class EndRecord(TypedDict):
    """The last line. Without it, or with fewer cases than were planned, a run is incomplete."""

    kind: Literal["end"]
    planned: int
    seconds: float


def read_records(path: Path) -> Iterator[dict[str, Any]]:
    """The records in a results file or folder. A last line that was cut short is left out."""
    file = path / RESULTS_FILE if path.is_dir() else path
    number = 0
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                if number > 1 and not line.strip():
                    continue
                try:
                    record = json.loads(line)
                except json.JSONDecodeError:
                    if number > 1 and not line.endswith("\n"):
                        return
                    record = None
                if (
                    not isinstance(record, dict)
                    or "kind" not in record
                    or (number == 1) != ("format" in record)
                ):
                    raise UsageError(f"{file}, line {number}: not a kernelvet result")
                if number == 1 and record["format"] != FORMAT:
                    raise UsageError(f"{file} has format {record['format']}; this release reads {FORMAT}")
                yield record
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    if number == 0:
        raise UsageError(f"{file} is empty")
