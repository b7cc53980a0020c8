"""`bench`."""

from typing import Annotated

from typer import Exit, Option

from kernelvet.commands import options as o


def bench(
    targets: o.Targets = None,
    backend: o.Backends = None,
    kernel: o.Kernels = None,
    device: o.Device = None,
    threads: Annotated[
        int | None, Option(min=1, help="For every contender. By default, one for each processor.")
    ] = None,
    keyword: o.Keyword = "",
    tolerances: o.Tolerances = "strict",
    seed: o.Seed = 0,
    tune: Annotated[
        bool, Option("--tune", help="Check and time each OpenCL launch setting, and remember the best.")
    ] = False,
    peers: Annotated[bool, Option(help="Time the other libraries that are installed.")] = True,
    seconds: Annotated[
        float, Option("--time", metavar="SECONDS", min=0, max=60, help="For each measurement.")
    ] = 0.025,
    minimum: Annotated[
        bool, Option("--minimum", help="Print the quickest samples, not medians: for a busy machine.")
    ] = False,
    timeout: o.Timeout = None,
    out: o.Out = None,
) -> None:
    """Check kernels on their workloads, then time them beside other libraries."""
    from kernelvet.bench.measuring import Settings
    from kernelvet.bench.plan import make_plan
    from kernelvet.bench.session import run_benchmark
    from kernelvet.commands.running import check_options, command_line
    from kernelvet.engine.options import Options
    from kernelvet.engine.tasks import chosen_kernels

    options = Options(seed=seed, device=device, tolerances=tolerances, timeout=timeout)
    check_options(options)
    kernels = chosen_kernels(targets or [], o.chosen_backends(backend), kernel or [])
    settings = Settings(tolerances, seconds, threads, tune, peers, minimum)
    plan = make_plan(kernels, options, keyword)
    raise Exit(run_benchmark(plan, options, settings, out or o.DEFAULT_OUT, command_line()))
