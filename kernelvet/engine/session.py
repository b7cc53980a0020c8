"""Runs a job under pytest, with progress, and keeps its results."""

import contextlib
import io
import os
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import pytest

from kernelvet.engine.checker import new_record
from kernelvet.engine.items import record_report
from kernelvet.engine.job import JOB, Job
from kernelvet.engine.recorder import Recorder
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


class _Controller:
    def __init__(self, job: Job, recorder: Recorder, progress: Callable[[int, int], None]) -> None:
        self.job, self.recorder, self.progress = job, recorder, progress
        self.planned = self.done = 0
        self.error: Exception | None = None
        self._retried: set[str] = set()

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[JOB] = self.job

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.planned = len(session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["kernelvet_job"] = self.job.to_json()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.planned = len(ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport, sched: Any) -> None:
        """A worker was lost. Its task is run again once, and then reported."""
        if crashitem not in self._retried:
            self._retried.add(crashitem)
            sched.mark_test_pending(crashitem)
            return
        operator, implementation, case = crashitem.lstrip(":").split("/", 2)
        failure = {
            "cause": "the worker was lost",
            "message": "Two workers in turn ended while running this case.",
        }
        self.recorder.add(
            new_record(operator, implementation, case) | {"status": "crashed", "failure": failure}
        )
        self.done += 1

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        try:
            self.done += record_report(report, self.recorder)
            if message := dict(report.user_properties).get("usage_error"):
                raise UsageError(message)
        except (OSError, UsageError) as error:
            self.error = error
            pytest.exit(str(error))
        self.progress(self.done, self.planned)

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = self.error is None

    interrupted = False


def run_job(
    job: Job, recorder: Recorder, progress: Callable[[int, int], None], keyword: str = "", workers: int = 1
) -> int:
    """Returns how many tasks were planned. Raises KeyboardInterrupt after Ctrl-C."""
    controller = _Controller(job, recorder, progress)
    arguments = [
        "-p",
        "kernelvet.engine.job",
        "--noconftest",
        "--assert=plain",
        "--capture=no",
        "-qq",
        "--tb=no",
    ]
    arguments += [f"-pno:{name}" for name in _UNUSED_PLUGINS] + [f"-k={keyword}"] * bool(keyword)
    if workers > 1:
        # Each worker starts on a contiguous share, so few kernels are compiled twice.
        arguments += ["-p", "xdist.plugin", f"-n{workers}", "--dist=worksteal"]
    log = io.StringIO()
    with (
        tempfile.TemporaryDirectory() as empty,
        _without_users_pytest_settings(),
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        status = pytest.main([*arguments, "-c", os.devnull, "--rootdir", empty, empty], [controller])
    if controller.error:
        raise controller.error
    if controller.interrupted:
        raise KeyboardInterrupt
    if status == pytest.ExitCode.USAGE_ERROR:
        raise UsageError(log.getvalue().strip().removeprefix("ERROR: "))
    if status == pytest.ExitCode.INTERNAL_ERROR or (
        status == pytest.ExitCode.TESTS_FAILED and not controller.done
    ):
        raise RuntimeError(f"pytest could not run the cases:\n{log.getvalue()}")
    return controller.planned


@contextlib.contextmanager
def _without_users_pytest_settings() -> Any:
    from unittest import mock

    with mock.patch.dict(
        os.environ, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="", PYTEST_PLUGINS=""
    ):
        yield
