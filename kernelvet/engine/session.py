"""Runs a job under pytest, here or spread over workers, and hands its records to a recorder."""

import contextlib
import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import execnet
import pytest

from kernelvet.engine.checker import new_record
from kernelvet.engine.hosts import fingerprint
from kernelvet.engine.items import record_report
from kernelvet.engine.job import Job
from kernelvet.engine.recorder import Recorder
from kernelvet.engine.worker import JOB
from validation.errors import UsageError

_UNUSED_PLUGINS = (
    "cacheprovider",
    "logging",
    "faulthandler",
    "junitxml",
    "doctest",
    "unraisableexception",
    "warnings",
)
_NO_USER_SETTINGS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}


class _Controller:
    def __init__(self, job: Job, recorder: Recorder, advance: Callable[[], None]) -> None:
        self.job, self.recorder, self.advance = job, recorder, advance
        self.error: BaseException | None = None
        self._retried: set[str] = set()

    def _stop(self, error: Exception) -> None:
        self.error = self.error or error
        pytest.exit(str(error))

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[JOB] = self.job

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["kernelvet_job"] = self.job.to_json()
        node.workerinput["kernelvet_folder"] = str(Path.cwd())
        node.workerinput["kernelvet_fingerprint"] = node.gateway.spec.ssh and fingerprint(self.job.words())

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._stop(UsageError(str(report.longrepr)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport, sched: Any) -> None:
        """A worker was lost. Its task is run again once, and then reported."""
        if crashitem not in self._retried:
            self._retried.add(crashitem)
            sched.mark_test_pending(crashitem)
            return
        task = next(each for each in self.job.tasks if crashitem.endswith(each.name))
        failure = {
            "cause": "the worker was lost",
            "message": "Two workers in turn ended while running this case.",
        }
        record = new_record(task.operator, task.implementation, task.case)
        self.recorder.add(record | {"status": "crashed", "failure": failure})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if message := dict(report.user_properties).get("usage_error"):
            self._stop(UsageError(message))
        try:
            if record_report(report, self.recorder):
                self.advance()
        except UsageError as error:
            self._stop(error)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.error = self.error or (KeyboardInterrupt() if excinfo.type is KeyboardInterrupt else None)

    def pytest_internalerror(self, excrepr: object, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if any(entry.name == "setup_node" for entry in excinfo.traceback):
            self.error = self.error or UsageError(f"cannot start a worker through ssh: {excinfo.value}")
        elif "no active workers" in str(excinfo.value):
            self.error = self.error or UsageError("every worker was lost, and none could be replaced")
        self.error = self.error or RuntimeError(f"pytest stopped on an error:\n{excrepr}")

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """pytest-xdist gives up if it cannot replace a lost worker, though other hosts could go on."""
        if spreader := session.config.pluginmanager.getplugin("dsession"):
            spreader._clone_node = _unless_unreachable(spreader._clone_node)


def _unless_unreachable(replace: Callable[[Any], Any]) -> Callable[[Any], None]:
    def attempt(worker: Any) -> None:
        with contextlib.suppress(OSError, EOFError, execnet.HostNotFound):
            replace(worker)

    return attempt


def run_job(job: Job, recorder: Recorder, advance: Callable[[], None], workers: Sequence[str] = ()) -> None:
    """`workers` are pytest-xdist's descriptions of them; without any, the tasks run in this process."""
    controller = _Controller(job, recorder, advance)
    arguments = [
        "-p",
        "kernelvet.engine.worker",
        "--noconftest",
        "--assert=plain",
        "--capture=no",
        "-qq",
        "--tb=no",
    ]
    arguments += [f"--config-file={os.devnull}", "--rootdir=/", *(f"-pno:{name}" for name in _UNUSED_PLUGINS)]
    if workers:
        # Each worker starts on a contiguous share, so few kernels are compiled twice.
        arguments += ["-p", "xdist.plugin", "--dist=worksteal", *(f"--tx={each}" for each in workers)]
    log = io.StringIO()
    with (
        mock.patch.dict(os.environ, _NO_USER_SETTINGS),
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        status = pytest.main(arguments, [controller])
    if controller.error:
        raise controller.error
    if status == pytest.ExitCode.USAGE_ERROR:
        raise UsageError(log.getvalue().strip().removeprefix("ERROR: "))
