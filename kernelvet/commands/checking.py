"""`run` and `check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit

from kernelvet.commands import options as o

if TYPE_CHECKING:
    from kernelvet.engine.job import Job


def _job(planner: str, arguments: dict[str, Any], keyword: str, shard: str | None, **options: Any) -> "Job":
    from kernelvet.engine.job import Job
    from kernelvet.engine.options import Options

    return Job(
        f"kernelvet.engine.tasks:{planner}", Options(**options), arguments, keyword, o.parse_shard(shard)
    )


def _finish(job: "Job", out: Path | None, jobs: int | None, hosts: list[str] | None) -> None:
    from kernelvet.commands.running import Spread, execute

    # Rerunning one case from a report must not replace that report.
    folder = out or (None if job.options.case else o.DEFAULT_OUT)
    raise Exit(execute(job, folder, Spread(jobs, hosts, 20) if job.options.sanitize else Spread(jobs, hosts)))


def _with_further_images(words: list[str] | None, images: list[str] | None) -> tuple[list[str], list[str]]:
    """In `--image a.png b.png` the parser takes b.png for an argument."""
    further = [each for each in words or [] if images and Path(each).suffix not in ("", ".py")]
    return [each for each in words or [] if each not in further], [*(images or []), *further]


def run(
    operators: o.Operators = None,
    backend: o.Backends = None,
    device: o.Device = None,
    mode: o.Mode = "precommit",
    seed: o.Seed = 0,
    keyword: o.Keyword = "",
    case: o.CaseId = None,
    image: o.Images = None,
    tolerances: o.Tolerances = "strict",
    sanitize: o.Sanitize = False,
    timeout: o.Timeout = None,
    jobs: o.Jobs = None,
    host: o.Hosts = None,
    shard: o.Shard = None,
    out: o.Out = None,
) -> None:
    """Validate the built-in kernels, and write the report."""
    names, images = _with_further_images(operators, image)
    arguments = {
        "names": names,
        "backends": o.chosen_backends(backend, ("cl",) if sanitize else ("cpu", "cl")),
    }
    options = {"mode": mode, "seed": seed, "device": device, "tolerances": tolerances, "images": images}
    job = _job(
        "plan_run", arguments, keyword, shard, **options, case=case, timeout=timeout, sanitize=sanitize
    )
    _finish(job, out, jobs, host)


def check(
    files: Annotated[list[str], Argument(metavar="FILE.py...")],
    kernel: o.Kernels = None,
    device: o.Device = None,
    mode: o.Mode = "precommit",
    seed: o.Seed = 0,
    keyword: o.Keyword = "",
    case: o.CaseId = None,
    image: o.Images = None,
    tolerances: o.Tolerances = "strict",
    sanitize: o.Sanitize = False,
    timeout: o.Timeout = None,
    jobs: o.Jobs = None,
    host: o.Hosts = None,
    shard: o.Shard = None,
    out: o.Out = None,
) -> None:
    """Validate the kernels and operators that your files declare."""
    paths, images = _with_further_images(files, image)
    arguments = {"files": paths, "names": kernel or []}
    options = {"mode": mode, "seed": seed, "device": device, "tolerances": tolerances, "images": images}
    job = _job(
        "plan_check", arguments, keyword, shard, **options, case=case, timeout=timeout, sanitize=sanitize
    )
    _finish(job, out, jobs, host)
