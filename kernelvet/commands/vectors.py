"""`vectors check` and `vectors export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from kernelvet.commands import options as o


def check(
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="Vector files, folders of them, and your FILE.py.")
    ],
    backend: Annotated[
        list[str] | None, Option(help="reference, cpu or cl; may be repeated. By default, all.")
    ] = None,
    outputs: Annotated[
        Path | None,
        Option(metavar="DIR", exists=True, file_okay=False, help="Judge the files that a target wrote here."),
    ] = None,
    device: o.Device = None,
    keyword: o.Keyword = "",
    tolerances: o.Tolerances = "strict",
    jobs: o.Jobs = None,
    out: o.Out = None,
) -> None:
    """Check the reference and the kernels, or a target's output files, against test vectors."""
    from kernelvet.commands.running import Spread, execute
    from kernelvet.engine.job import Job
    from kernelvet.engine.options import Options

    files = [each for each in paths if each.endswith(".py")]
    default = () if outputs else ("reference",) if files else ("reference", "cpu", "cl")
    arguments = {
        "paths": [each for each in paths if each not in files],
        "backends": o.chosen_backends(backend, default),
        "files": files,
        "outputs": outputs and str(outputs),
    }
    options = Options(device=device, tolerances=tolerances)
    job = Job("kernelvet.vectors.checking:plan_vectors", options, arguments, keyword)
    raise Exit(execute(job, out or o.DEFAULT_OUT, Spread(jobs)))


def export(
    targets: o.Targets = None,
    raw: Annotated[
        bool, Option("--raw", help="Also a binary file for each tensor, and a JSON manifest.")
    ] = False,
    mode: o.Mode = "precommit",
    seed: o.Seed = 0,
    keyword: o.Keyword = "",
    tolerances: o.Tolerances = "strict",
    out: Annotated[Path, Option(metavar="DIR")] = Path("kernelvet-vectors"),
) -> None:
    """Write inputs and expected outputs, for a target that runs no Python."""
    from kernelvet.engine.options import Options
    from kernelvet.vectors.exporting import export_vectors

    options = Options(mode=mode, seed=seed, tolerances=tolerances)
    for line in export_vectors(targets or [], options, keyword, out, raw):
        print(line)
