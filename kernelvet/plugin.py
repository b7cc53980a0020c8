"""The pytest plugin: `pytest_plugins = ["kernelvet.plugin"]` makes each case of a `kv.suite` a test."""

from pathlib import Path
from typing import Any

import pytest

from kernelvet.engine.checker import Checker
from kernelvet.engine.items import TaskCollector, record_report
from kernelvet.engine.options import ROUNDS, Options
from kernelvet.engine.recorder import Recorder, run_record
from kernelvet.engine.tasks import kernel_tasks
from validation.errors import UsageError

_OPTIONS: dict[str, dict[str, Any]] = {
    "mode": {"choices": list(ROUNDS), "help": "the tier of cases"},
    "seed": {"type": int, "help": "the seed of all data"},
    "device": {"help": "the number or part of the name of an OpenCL device"},
    "tolerances": {"help": "strict, relaxed, or a TOML table"},
    "sanitize": {"action": "store_true", "default": None, "help": "run OpenCL kernels under Oclgrind"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kernelvet")
    for name, option in _OPTIONS.items():
        group.addoption(f"--kv-{name}", **option)
    group.addoption("--kv-out", type=Path, help="a folder for kernelvet's results and report")


def _options(config: pytest.Config, **declared: Any) -> Options:
    given = {name: config.getoption(f"kv_{name}") for name in _OPTIONS}
    return Options(**declared | {name: value for name, value in given.items() if value is not None})


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput") and not config.getoption("collectonly"):
        try:
            recorder = Recorder(config.getoption("kv_out"), run_record("pytest", _options(config)))
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        config.pluginmanager.register(_Results(recorder))


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Module, name: str, obj: object) -> TaskCollector | None:
    if not collector.funcnamefilter(name) or "kernelvet_suite" not in getattr(obj, "__dict__", ()):
        return None
    kernels, declared = vars(obj)["kernelvet_suite"]
    try:
        checker = Checker(_options(collector.config, **declared))
        tasks = kernel_tasks(kernels, checker.options)
    except UsageError as error:
        raise collector.CollectError(str(error)) from None
    return TaskCollector.from_parent(collector, name=name, tasks=tasks, checker=checker)


class _Results:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.report = recorder, Path()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        record_report(report, self.recorder)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        outcome = self.recorder.outcome
        cases = outcome.totals.total()
        stopped = (
            session.exitstatus == pytest.ExitCode.INTERRUPTED or session.shouldstop or session.shouldfail
        )
        self.report = (
            self.recorder.finish(max(session.testscollected, cases + 1) if stopped else cases) or Path()
        )
        if cases and outcome.exit_status and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        outcome = self.recorder.outcome
        if outcome.totals and outcome.exit_status:
            terminalreporter.section("kernelvet")
            terminalreporter.line(outcome.explanation())
        if self.report.name:
            terminalreporter.line(f"kernelvet report: {self.report}")
