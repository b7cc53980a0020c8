"""`sweep` and `mutate`."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

from typer import Exit, Option

from kernelvet.commands import options as o


def _sweep_table(records: Sequence[dict[str, Any]]) -> list[str]:
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for record in records:
        if "largest_error" in record:
            variant = " ".join(part.partition(":")[2] for part in record["case"].split("/")[:-1])
            groups.setdefault((record["implementation"], f"{record['operator']} {variant}"), []).append(
                record
            )
    lines = [f"{'kernel':<12} {'function':<40} {'inputs':>13} {'worst ULP':>10}  {'at':<16} limit"]
    for (kernel, variant), chunks in sorted(groups.items()):
        worst = max(chunks, key=lambda each: each["largest_error"])
        at = worst["largest_error_input"]
        figure = (
            f"{worst['largest_error']:>10.4g}  {at!s:<16}"
            if worst["largest_error"]
            else f"{'rounded':>10}  {'':<16}"
        )
        failed = "  FAILED" * any(each["status"] != "passed" for each in chunks)
        inputs = sum(each["elements"] for each in chunks)
        lines.append(f"{kernel:<12} {variant:<40} {inputs:>13,} {figure} {worst['tolerance']}{failed}")
    return lines


def sweep(
    targets: o.Targets = None,
    backend: o.Backends = None,
    kernel: o.Kernels = None,
    data_type: Annotated[list[str] | None, Option(help="float32 or float16. By default, both.")] = None,
    device: o.Device = None,
    keyword: o.Keyword = "",
    tolerances: o.Tolerances = "strict",
    timeout: o.Timeout = None,
    jobs: o.Jobs = None,
    host: o.Hosts = None,
    shard: o.Shard = None,
    out: o.Out = None,
) -> None:
    """Try every float32 and float16 input of functions of one value, and show the worst errors."""
    from kernelvet.commands.running import Spread, execute
    from kernelvet.engine.job import Job
    from kernelvet.engine.options import Options

    arguments = {
        "words": targets or [],
        "backends": o.chosen_backends(backend),
        "names": kernel or [],
        "data_types": data_type or ["float32", "float16"],
    }
    options = Options(device=device, tolerances=tolerances, timeout=timeout)
    job = Job("kernelvet.sweep:plan_sweep", options, arguments, keyword, o.parse_shard(shard))
    raise Exit(execute(job, out or o.DEFAULT_OUT, Spread(jobs, host, 4), _sweep_table))


def _mutant_table(records: Sequence[dict[str, Any]]) -> list[str]:
    lines = []
    for each in records:
        if each.get("outcome") == "survived":
            lines += [
                f"survived: {each['mutant']} ({each['operator']})",
                f"    - {each['before']}",
                f"    + {each['after']}",
            ]
    counts = Counter(each["outcome"] for each in records if "outcome" in each)
    return [
        *lines,
        ", ".join(f"{counts[each]} {each}" for each in ("caught", "survived", "equivalent", "uncompiled")),
    ]


def mutate(
    targets: o.Targets = None,
    kernel: o.Kernels = None,
    sample: Annotated[int, Option(min=0, help="How many mutants to draw; 0 takes all.")] = 100,
    device: o.Device = None,
    seed: o.Seed = 0,
    keyword: Annotated[
        str, Option("-k", help="Of those drawn, only mutants whose FILE:LINE:COLUMN matches.")
    ] = "",
    tolerances: o.Tolerances = "strict",
    timeout: o.Timeout = None,
    jobs: o.Jobs = None,
    host: o.Hosts = None,
    shard: o.Shard = None,
    out: o.Out = None,
) -> None:
    """Plant small faults in OpenCL source, and list those that no case catches. Fails below 95% caught."""
    from kernelvet.commands.running import Spread, execute
    from kernelvet.engine.job import Job
    from kernelvet.engine.options import Options

    arguments = {"words": targets or [], "names": kernel or [], "sample": sample}
    options = Options(device=device, seed=seed, tolerances=tolerances, timeout=timeout)
    job = Job("kernelvet.mutation.campaign:plan_mutants", options, arguments, keyword, o.parse_shard(shard))
    raise Exit(execute(job, out or o.DEFAULT_OUT, Spread(jobs, host, 10), _mutant_table))
