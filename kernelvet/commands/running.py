"""What every checking command does: run a job, show progress, summarize, and choose the exit status."""

import os
import shlex
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from kernelvet.engine.job import Job
from kernelvet.engine.options import Options
from kernelvet.engine.recorder import Recorder, run_record
from kernelvet.engine.session import run_job
from reports.outcome import Outcome
from validation.datasets.pictures import read_picture
from validation.errors import UsageError
from validation.tolerances import load_tolerances

CASES_PER_WORKER = 400
"""Fewer than this do not repay starting a process."""

MOST_WORKERS = 8
MOST_SHOWN = 20
PROGRESS_SECONDS = 20


def command_line() -> str:
    return shlex.join(["kernelvet", *sys.argv[1:]])


def check_options(options: Options) -> None:
    """Refuse now what would otherwise stop every case."""
    load_tolerances(options.tolerances)
    for image in options.images:
        read_picture(Path(image))
    if options.device and not options.device.startswith(("cuda", "cpu")):
        from implementations.cl.scheduler import get_scheduler

        get_scheduler(options.device)


def execute(
    job: Job, out: Path | None, keyword: str, jobs: int | None, per_worker: int = CASES_PER_WORKER
) -> Outcome:
    """Run the job and print its summary. An incomplete run raises, after its report is written."""
    check_options(job.options)
    if not job.tasks:
        raise UsageError(
            f"no kernel has the case {job.options.case}" if job.options.case else "nothing to check"
        )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = jobs or max(1, min(cores, MOST_WORKERS, len(job.tasks) // per_worker))
    recorder = Recorder(out, run_record(command_line(), job.options))
    console = Console(file=sys.stdout, highlight=False, soft_wrap=True, markup=False, emoji=False)
    planned = len(job.tasks) + 1  # Until the run has ended by itself, it counts as incomplete.
    try:
        with _Progress(Console(file=sys.stderr)) as progress:
            planned = run_job(job, recorder, progress.show, keyword, workers)
    finally:
        summarize(recorder.outcome, console, time.monotonic() - recorder.started)
        if report := recorder.finish(planned):
            console.print(f"report: {report}")
    if (done := recorder.outcome.totals.total()) < planned:
        raise UsageError(f"only {done} of {planned} cases were run")
    return recorder.outcome


class _Progress(Progress):
    """A bar on a terminal; in a log, a line now and then."""

    def __init__(self, console: Console) -> None:
        columns = *Progress.get_default_columns()[1:2], MofNCompleteColumn(), TimeElapsedColumn()
        quiet = {"redirect_stdout": False, "redirect_stderr": False, "disable": not console.is_terminal}
        super().__init__(*columns, console=console, transient=True, refresh_per_second=4, **quiet)  # type: ignore[arg-type]
        self._bar, self._printed = self.add_task("", total=None), time.monotonic()

    def show(self, done: int, total: int) -> None:
        if not self.disable:
            self.update(self._bar, completed=done, total=total)
        elif time.monotonic() > self._printed + PROGRESS_SECONDS:
            self._printed = time.monotonic()
            self.console.print(f"{done}/{total}", highlight=False)


def printable(text: str) -> str:
    """Kernels' names and messages must not steer the terminal."""
    return "".join(each if each.isprintable() or each in "\n\t" else repr(each)[1:-1] for each in text)


def summarize(outcome: Outcome, console: Console, seconds: float) -> None:
    def show(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style))

    failures = outcome.failures
    for number, group in enumerate(failures):
        show(group.title, "bold red")
        if number < MOST_SHOWN:
            show("".join(f"    {line}\n" for line in group.details.splitlines()))
    for each in outcome.contracts:
        show(
            f"{each['implementation']}: {each['reason']} ({each['left_out']} of the operator's cases left out)",
            "dim",
        )
    for (name, reason), count in outcome.skipped.most_common(MOST_SHOWN):
        show(f"{name}: {count} skipped: {reason}", "yellow")
    for name, counts in outcome.counts.items():
        show(f"{name}: " + ", ".join(f"{count} {status}" for status, count in counts.items()))
    verdict, style = [("PASSED", "green"), ("FAILED", "red"), ("NOTHING WAS CHECKED", "yellow")][
        outcome.exit_status
    ]
    show(f"{verdict}: {outcome.totals.total()} cases in {seconds:.1f} s", f"bold {style}")
