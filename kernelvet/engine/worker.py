"""The pytest plugin that runs a job's tasks, in the command's process or in pytest-xdist's workers."""

import os
from pathlib import Path

import pytest

from kernelvet.engine.checker import Checker
from kernelvet.engine.hosts import fingerprint
from kernelvet.engine.items import TaskCollector, TaskItem
from kernelvet.engine.job import Job
from kernelvet.loading import users_mistake
from validation.errors import BuildError, DeviceError, UsageError

JOB = pytest.StashKey[Job]()
_THE_USERS_TO_FIX = (UsageError, DeviceError, BuildError, OSError)


def _job(config: pytest.Config) -> Job:
    if JOB in config.stash:
        return config.stash[JOB]
    given = config.workerinput  # type: ignore[attr-defined]
    job = Job.from_json(given["kernelvet_job"])
    if Path(given["kernelvet_folder"]).is_dir():
        os.chdir(given["kernelvet_folder"])
    expected = given["kernelvet_fingerprint"]
    if job.tasks and expected and expected != fingerprint(job.words()):
        raise UsageError("its kernelvet, or a file that the command names, differs from this machine's")
    return job


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport | None:
    """The session holds the job's tasks, and no file is searched for tests."""
    if not isinstance(collector, pytest.Session):
        return None
    try:
        job = _job(collector.config)
        tasks = TaskCollector.from_parent(
            collector, name="", nodeid="", tasks=job.tasks, checker=Checker(job.options)
        )
    except _THE_USERS_TO_FIX as error:
        return pytest.CollectReport(
            collector.nodeid, "failed", f"a worker on {os.uname().nodename}: {error}", []
        )
    return pytest.CollectReport(collector.nodeid, "passed", None, [tasks])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: TaskItem) -> bool:
    """One report a task: with no fixtures, reports of set-up and tear-down would only cost time."""
    try:
        item.perform()
    except _THE_USERS_TO_FIX as error:
        item.user_properties.append(("usage_error", str(error)))
    except Exception as error:
        if not (mistake := users_mistake(error)):
            raise
        item.user_properties.append(("usage_error", f"{mistake} (in {item.name})"))
    report = pytest.TestReport(
        item.nodeid, ("", 0, ""), {}, "passed", None, "call", user_properties=item.user_properties
    )
    item.ihook.pytest_runtest_logreport(report=report)
    item.user_properties = []
    return True
