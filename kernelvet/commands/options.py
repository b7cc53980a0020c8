"""The options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from validation.errors import UsageError

DEFAULT_OUT = Path("kernelvet-report")

Operators = Annotated[list[str] | None, Argument(metavar="[OPERATOR]...", help="By default, all.")]
Targets = Annotated[
    list[str] | None, Argument(metavar="[OPERATOR|FILE.py]...", help="By default, all operators.")
]
Backends = Annotated[
    list[str] | None, Option("--backend", help="cpu or cl; may be repeated. By default, all.")
]
Device = Annotated[str | None, Option(help="The number or part of the name of an OpenCL device.")]
Mode = Annotated[str, Option(help="precommit or nightly.")]
Seed = Annotated[int, Option(help="Every case's data follows from this and its id.")]
Keyword = Annotated[str, Option("-k", help="Only cases whose OPERATOR/KERNEL/ID matches, as in pytest.")]
Jobs = Annotated[
    int | None, Option("-j", "--jobs", min=1, help="Worker processes. By default, as many as pay.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help=f"For results and report.  [default: {DEFAULT_OUT}]")]
Tolerances = Annotated[str, Option(help="strict, relaxed, or the path of a TOML table.")]
Images = Annotated[
    list[str] | None, Option("--image", metavar="PHOTO...", help="Further inputs for image operators.")
]
CaseId = Annotated[str | None, Option("--case", metavar="ID", help="Only the case with this id.")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="For one call of a kernel.")]
Sanitize = Annotated[bool, Option("--sanitize", help="Run OpenCL kernels under Oclgrind, on small cases.")]
Kernels = Annotated[
    list[str] | None, Option("--kernel", metavar="NAME", help="Only this kernel; may be repeated.")
]
Hosts = Annotated[
    list[str] | None,
    Option(
        "--host",
        metavar="HOST[,KEY=VALUE]",
        help="Run through ssh; may be repeated. Keys: device, python, workers, ssh_config.",
    ),
]
Shard = Annotated[str | None, Option(metavar="I/N", help="Only part I of N; `report` merges the parts.")]


def chosen_backends(given: list[str] | None, default: tuple[str, ...] = ("cpu", "cl")) -> list[str]:
    return list(dict.fromkeys(name for each in given or default for name in each.split(",")))


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise UsageError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(index), int(total)
