"""Runs OpenCL kernels under Oclgrind, a simulator that sees races and out-of-range accesses."""

import linecache
import re
from collections.abc import Sequence
from pathlib import Path

from kernelvet.engine.sandbox import LOG_SHOWN
from validation.case import Case, label
from validation.errors import InvalidArgument

DEVICE = "oclgrind"
ENVIRONMENT = {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_MAX_ERRORS": "2", "OCLGRIND_LOCAL_MEM_SIZE": str(2**20)}
"""Its usual 32 KiB of local memory are less than GPUs have."""

SLOWDOWN = 10
"""How much longer than usual a call may take."""

LARGEST_TENSOR = 2500
FEWEST_CASES = 12

_CAUSES = {
    r"Invalid read": "reads out of range",
    r"Invalid write": "writes out of range",
    r"data race": "data race",
    r"divergence": "not every work-item reaches a barrier",
    r"[Uu]naligned|not aligned": "unaligned access",
    r"exceeds static array size": "index outside an array",
    r"OCLGRIND FATAL ERROR": "the simulator cannot run it",
    r"(?m)^\tKernel: ": "undefined behaviour",
}
_PLACE = re.compile(r"At line (\d+) \(column (\d+)\) of (.*):\n.*")
_NOISE = re.compile(r"(?m)^(\t  .*!dbg.*|\s*|Oclgrind: \d+ errors.*)\n")


def small_cases(cases: Sequence[Case]) -> list[Case]:
    """The simulator is slow: a few small cases, among which every choice that small cases have occurs."""
    sizes = {case: _size(case) for case in cases}
    limit = max(LARGEST_TENSOR, min(sizes.values(), default=0))
    chosen: list[Case] = []
    seen: set[tuple[str, str]] = set()
    for case in (each for each in cases if sizes[each] <= limit):
        choices = {
            (name, label(value)) for name, value in case.choices.items() if name not in ("shape", "fill")
        }
        choices.add(("size", str(sizes[case].bit_length() // 2)))
        if len(chosen) < FEWEST_CASES or not choices <= seen:
            chosen.append(case)
            seen |= choices
    return chosen


def _size(case: Case) -> int:
    try:
        return max(info.size for info in case.call.tensors)
    except InvalidArgument:
        return 2**62


def complaint(log: str, source: str) -> tuple[str, str] | None:
    """The cause and message, if the simulator objected. `source` has the #line directives that name files."""
    for pattern, cause in _CAUSES.items():  # noqa: B007
        if found := re.search(pattern, log):
            break
    else:
        return None
    log = log[max(0, log.rfind("\n\n", 0, found.start())) :][:LOG_SHOWN]
    files = {Path(file).name: file for file in re.findall(r'#line \d+ "(.*)"', source)}

    def place(match: re.Match[str]) -> str:
        # Oclgrind follows #line for the number, but quotes from the text as it was given.
        file = files.get(Path(match[3]).name) or match[3]
        linecache.checkcache(file)
        return f"at {file}:{match[1]}:{match[2]}\n\t    {linecache.getline(file, int(match[1])).strip()}"

    return cause, _NOISE.sub("", _PLACE.sub(place, log) + "\n").expandtabs(2).rstrip()
