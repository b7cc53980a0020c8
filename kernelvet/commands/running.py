"""What every checking command does: run a job, show progress, summarize, and choose the exit status."""

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from rich.text import Text

from kernelvet.engine import sanitizer
from kernelvet.engine.checker import Record
from kernelvet.engine.hosts import worker_specs
from kernelvet.engine.job import Job
from kernelvet.engine.options import Options
from kernelvet.engine.recorder import Recorder, run_record
from kernelvet.engine.session import run_job
from reports.outcome import Outcome
from validation.case import label
from validation.datasets.pictures import read_picture
from validation.errors import UsageError
from validation.tolerances import load_tolerances

Table = Callable[[Sequence[Record]], list[str]]

MOST_WORKERS = 8
MOST_SHOWN = 20
PROGRESS_SECONDS = 20


def command_line() -> str:
    return shlex.join(["kernelvet", *sys.argv[1:]])


def check_options(options: Options, remote: bool = False) -> None:
    """Refuse now what would otherwise stop every case."""
    load_tolerances(options.tolerances)
    for image in options.images:
        read_picture(Path(image))
    device = sanitizer.DEVICE if options.sanitize else options.device
    if device and not remote and not device.startswith(("cuda", "cpu")):
        from implementations.cl.device import choose_device

        choose_device(device)


class Spread(NamedTuple):
    """Where a job's tasks run."""

    jobs: int | None = None
    hosts: Sequence[str] | None = None
    tasks_per_worker: int = 400
    """Fewer than this do not repay starting a process."""

    def workers(self, tasks: int) -> list[str]:
        """With hosts, this machine takes part only if `jobs` is given."""
        if self.hosts:
            return [spec for host in self.hosts for spec in worker_specs(host)] + ["popen"] * (self.jobs or 0)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        count = self.jobs or min(cores, MOST_WORKERS, tasks // self.tasks_per_worker)
        return ["popen"] * count if count > 1 else []


def execute(job: Job, out: Path | None, spread: Spread, table: Table | None = None) -> int:
    """Run the job, print `table` of its records and a summary, and return the exit status."""
    check_options(job.options, remote=bool(spread.hosts))
    planned = len(job.tasks)
    if not job.all_tasks:
        wanted = f"the id {job.options.case}" if job.options.case else f"-k {job.keyword!r}"
        raise UsageError(
            f"no case matches {wanted}" if job.options.case or job.keyword else "nothing to check"
        )
    if job.options.images and not any(
        f"fill:{label(Path(x))}" in task.case for x in job.options.images for task in job.all_tasks
    ):
        raise UsageError("--image needs an operator that takes pictures, such as convolution")
    workers = spread.workers(planned)
    shard = {"shard": job.shard, "selection": job.selection} if job.shard else {}
    recorder = Recorder(out, run_record(command_line(), job.options, **shard), keep=bool(table))
    console = Console(file=sys.stdout, highlight=False, soft_wrap=True, markup=False, emoji=False)
    try:
        with _Progress(Console(file=sys.stderr), planned) as progress:
            run_job(job, recorder, progress.step, workers)
    finally:
        if recorder.outcome.done:
            seconds = time.monotonic() - recorder.started
            summarize(recorder.outcome, console, seconds, planned, table(recorder.kept) if table else [])
        if report := recorder.finish(planned):
            console.print(f"report: {report}")
    return recorder.outcome.exit_status or 2 * (recorder.outcome.done < planned)


class _Progress(Progress):
    """A bar on a terminal; in a log, a line now and then."""

    def __init__(self, console: Console, total: int) -> None:
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
        shown = console.is_terminal
        super().__init__(*columns, console=console, transient=True, redirect_stdout=False, disable=not shown)
        self._bar, self._printed = self.add_task("", total=total), time.monotonic()

    def step(self) -> None:
        self.advance(self._bar)
        if self.disable and time.monotonic() > self._printed + PROGRESS_SECONDS:
            self._printed = time.monotonic()
            self.console.print(f"{self.tasks[0].completed}/{self.tasks[0].total}", highlight=False)


def printable(text: str) -> str:
    """Kernels' names and messages must not steer the terminal."""
    return "".join(each if each.isprintable() or each in "\n\t" else repr(each)[1:-1] for each in text)


def summarize(
    outcome: Outcome, console: Console, seconds: float, planned: int = 0, table: Sequence[str] = ()
) -> None:
    def show(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style))

    for number, group in enumerate(outcome.failures):
        show(group.title, "bold red")
        if number < MOST_SHOWN:
            show("".join(f"    {line}\n" for line in group.details.splitlines()))
    for line in table:
        show(line)
    left_out: Counter[tuple[str, str]] = Counter()
    for each in outcome.contracts:
        left_out[each["implementation"], each["reason"]] += each["left_out"]
    for (name, reason), count in left_out.items():
        show(f"{name}: {reason} ({count} cases left out)", "dim")
    for (name, reason), count in outcome.skipped.most_common(MOST_SHOWN):
        show(f"{name}: {count} skipped: {reason}", "yellow")
    for name, counts in outcome.counts.items():
        show(f"{name}: " + ", ".join(f"{count} {status}" for status, count in counts.items()))
    status = outcome.exit_status
    verdict = ["PASSED", "FAILED", "NOTHING WAS CHECKED"][status]
    if outcome.done < planned:
        verdict, status = f"{'FAILED and ' * (status == 1)}INCOMPLETE, of {planned} planned", status or 2
    subject = (
        "cases"
        if outcome.mutation_score is None
        else f"mutants, {outcome.mutation_score:.1%} of them caught,"
    )
    show(
        f"{verdict}: {outcome.done} {subject} in {seconds:.1f} s",
        f"bold {['green', 'red', 'yellow'][status]}",
    )
