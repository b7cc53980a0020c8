"""Chooses mutants, and runs each against the cases of the kernels that compile its line."""

import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any

from implementations.cl.device import is_cpu, list_devices
from implementations.cl.library import load_source
from implementations.cl.scheduler import get_scheduler
from kernelvet.contract import Contract
from kernelvet.engine import sanitizer, trial
from kernelvet.engine.checker import COMPILE_ONCE, DEADLINE_SECONDS, Checker, Record
from kernelvet.engine.examination import Examination, Finding, Subject
from kernelvet.engine.options import Options
from kernelvet.engine.sandbox import PASSED_ON, Sandbox
from kernelvet.engine.selection import select_cases
from kernelvet.engine.tasks import Task, chosen_kernels
from kernelvet.mutation.compiled import compiled, used_lines
from kernelvet.mutation.equivalents import excuse
from kernelvet.mutation.mutants import Mutant, Source
from validation.case import Case
from validation.errors import UsageError
from validation.implementation import Implementation

BuildOptions = tuple[str, ...]

MOST_KERNELS = 4
"""A mutant of a shared header is tried in so many of the kernels that use its line."""

MOST_SIMULATED = 4
"""So many small cases of a survivor run under the sanitizer, which is slow."""

LEAST_DEADLINE = 8.0

_subject = lru_cache(maxsize=512)(lambda case, checker: Subject(case, checker.tolerances))


@cache
def _sandbox(device: str | None, gpu_form: bool) -> tuple[Sandbox, object]:
    """With a cache of its own, so that mutants do not pile up in the user's."""
    folder = tempfile.TemporaryDirectory(prefix="kernelvet-mutants-")
    form = {"KERNELVET_CL_GPU_FORM": "1"} if gpu_form else {}
    return Sandbox(device, COMPILE_ONCE | form | {"KERNELVET_CACHE": folder.name}), folder


class Target:
    """One kernel, with its cases grouped by the build that they use."""

    def __init__(self, kernel: Implementation, options: Options) -> None:
        self.kernel, self.source = kernel, Source(load_source(kernel))
        self.scheduler = get_scheduler(options.device)
        self.builds: dict[BuildOptions, list[Case]] = {}
        for case in select_cases(Contract(kernel), options)[0]:
            self.builds.setdefault(tuple(kernel.build_options(case.call)), []).append(case)
        self._lines = {build: self._used_lines(build) for build in self.builds}
        self._original = cache(partial(compiled, self.scheduler, self.source.text))

    @property
    def has_gpu_form(self) -> bool:
        """Whether a GPU would compile the source otherwise than this device does."""
        return is_cpu(self.scheduler.device) and "KV_CPU" in self.source.text

    def _used_lines(self, build: BuildOptions) -> set[int]:
        used = used_lines(self.scheduler, self.source.unnumbered(), build)
        if used is None:
            self.scheduler.library.build(self.source.text, build)  # Raises if the source is at fault.
            return set(range(len(self.source.lines)))
        return self.source.with_definitions(used)

    def builds_with(self, mutant: Mutant) -> list[BuildOptions]:
        line = self.source.mutants.get(mutant)
        return [build for build, lines in self._lines.items() if line in lines]

    def try_mutant(self, checker: Checker, mutant: Mutant, gpu_form: bool = False) -> Record:
        text, outcome = self.source.with_mutant(mutant), "equivalent"
        sandbox = _sandbox(checker.options.device, gpu_form)[0]
        for build in self.builds_with(mutant):
            options, started = build + ("-DKV_CPU=0",) * gpu_form, time.perf_counter()
            code = compiled(self.scheduler, text, options)
            # Many mutants hang. A step may include a whole build, which takes some times as long as this.
            usual = (LEAST_DEADLINE + 30 * (time.perf_counter() - started)) * (4 if gpu_form else 1)
            deadline = checker.options.timeout or usual
            if code is None:
                return {"outcome": "uncompiled"}
            if code == self._original(options):
                continue
            outcome, cases = "survived", self.builds[build]
            for case in cases:
                subject = _subject(case, checker)
                finding = self._examine(sandbox, subject, deadline, text)
                if finding.mishap == "build":
                    return {"outcome": "uncompiled"}
                if finding.status == "passed":
                    continue
                if gpu_form:  # The checker's own process runs the other form.
                    sandbox.stop()
                    original = self._examine(sandbox, subject, deadline, self.source.text)
                else:
                    original = checker.examine(self.kernel, subject)
                if original.status != "passed":
                    raise UsageError(
                        f"{self.kernel.name} fails {case.id} as it is: mend that before mutating it"
                    )
                cases.sort(key=lambda each: each is not case)  # It may well catch the next one too.
                return {"outcome": "caught", "caught_by": f"{self.kernel.operator}/{case.id}"}
        return {"outcome": outcome}

    def sanitize(self, checker: Checker, mutant: Mutant) -> Record:
        """An index just past a private or local array seldom changes a result, but the simulator sees it."""
        checker, text = _sanitizing(checker), self.source.with_mutant(mutant)
        cases = [case for build in self.builds_with(mutant) for case in self.builds[build]]
        for case in sanitizer.small_cases(cases)[:MOST_SIMULATED]:
            subject = _subject(case, checker)
            if checker.examine(self.kernel, subject, source=text).mishap == "sanitizer":
                if checker.examine(self.kernel, subject).status != "passed":
                    break
                return {"outcome": "caught", "caught_by": f"{self.kernel.operator}/{case.id} --sanitize"}
        return {"outcome": "survived"}

    def _examine(self, sandbox: Sandbox, subject: Subject, deadline: float, text: str) -> Finding:
        settings = _settings(self.kernel, sandbox)
        try:
            return Examination(self.kernel, subject, sandbox, deadline, settings, text, explain=False).run()
        except PASSED_ON:  # Such as a list of corners so long that no buffer could hold it.
            return Finding("failed")


@cache
def _sanitizing(checker: Checker) -> Checker:
    return Checker(replace(checker.options, sanitize=True))


@cache
def _settings(kernel: Implementation, sandbox: Sandbox) -> list[dict[str, Any]]:
    return sandbox.call(kernel, DEADLINE_SECONDS, trial.describe)[1]


def _outcomes(checker: Checker, mutant: Mutant, targets: Sequence[Target]) -> Iterator[Record]:
    survived_in = []
    for target in targets:
        yield (result := target.try_mutant(checker, mutant))
        if result["outcome"] == "survived":
            survived_in.append(target)
    # What work-items share lies idle in the CPU form, whose groups have one each.
    if sharing := next((each for each in survived_in if each.has_gpu_form), None):
        result = sharing.try_mutant(checker, mutant, gpu_form=True)
        if result["outcome"] == "caught":
            yield result
    if survived_in and any(device.kind == "simulator" and device.usable for device in list_devices()):
        yield survived_in[0].sanitize(checker, mutant)


def _trial(checker: Checker, mutant: Mutant, targets: Sequence[Target]) -> Record:
    """A mutant in a shared header is caught if any of these kernels shows it."""
    survived = False
    try:
        for result in _outcomes(checker, mutant, targets):
            if result["outcome"] in ("caught", "uncompiled"):
                return result
            survived |= result["outcome"] == "survived"
    finally:
        for gpu_form in (False, True):
            _sandbox(checker.options.device, gpu_form)[0].stop()  # The mutant may have damaged its process.
    if survived:
        return {"outcome": "survived"}
    return {"outcome": "equivalent", "reason": "it compiles to the same code"}


def _run(checker: Checker, mutant: Mutant, targets: Sequence[Target], reason: str | None) -> Record:
    first = targets[0]
    result = {"outcome": "equivalent", "reason": reason} if reason else _trial(checker, mutant, targets)
    return {
        "kind": "mutant",
        "operator": first.kernel.operator,
        "implementation": first.kernel.name,
        "mutant": mutant.id,
        "file": mutant.file,
        "line": mutant.line,
        "before": first.source.line_of(mutant).strip(),
        "after": first.source.changed_line(mutant).strip(),
        **result,
    }


def _telling(targets: Sequence[Target]) -> list[Target]:
    """The shortest kernels show a header's fault most plainly, and those with most cases use most of it."""
    shortest = sorted(targets, key=lambda each: len(each.source.text))
    busiest = sorted(targets, key=lambda each: -sum(map(len, each.builds.values())))
    return list(dict.fromkeys(chain.from_iterable(zip(shortest, busiest, strict=True))))[:MOST_KERNELS]


def plan_mutants(
    options: Options, words: Sequence[str], names: Sequence[str], sample: int | None
) -> list[Task]:
    kernels = [each for each in chosen_kernels(words, ["cl"], names) if each.source]
    if not kernels:
        raise UsageError("mutate needs an OpenCL kernel, one declared with source=")
    users: dict[Mutant, list[Target]] = {}
    for target in (Target(kernel, options) for kernel in kernels):
        for mutant in filter(target.builds_with, target.source.mutants):
            users.setdefault(mutant, []).append(target)
    rng = random.Random(options.seed)
    chosen = set(rng.sample(list(users), min(sample or len(users), len(users))))
    tasks = []
    for mutant in filter(chosen.__contains__, users):
        targets = _telling(users[mutant])
        first, reason = targets[0].kernel, excuse(mutant, targets[0].source.line_of(mutant))
        run = partial(_run, mutant=mutant, targets=targets, reason=reason)
        tasks.append(Task(first.operator, first.name, mutant.id, run))
    return tasks
