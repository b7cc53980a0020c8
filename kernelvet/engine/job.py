"""A command's work, described so that every pytest worker can plan the same tasks. Also their plugin."""

import json
import pkgutil
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import pytest

from kernelvet.engine.checker import Checker, new_record
from kernelvet.engine.items import TaskCollector, TaskItem
from kernelvet.engine.options import Options
from kernelvet.engine.tasks import Task
from validation.errors import UsageError


@dataclass(frozen=True)
class Job:
    planner: str
    """`module:function`, which makes the tasks from the options and the `arguments`."""
    options: Options
    arguments: dict[str, Any]

    @cached_property
    def tasks(self) -> list[Task]:
        return pkgutil.resolve_name(self.planner)(self.options, **self.arguments)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"options": Options(**fields["options"])})


JOB = pytest.StashKey[Job]()


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        config.stash[JOB] = Job.from_json(config.workerinput["kernelvet_job"])


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport | None:
    """The session holds the job's tasks, and no file is searched for tests."""
    if not isinstance(collector, pytest.Session):
        return None
    job = collector.config.stash[JOB]
    tasks = TaskCollector.from_parent(
        collector, name="", nodeid="", tasks=job.tasks, checker=Checker(job.options)
    )
    return pytest.CollectReport(collector.nodeid, "passed", None, [tasks])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: TaskItem) -> bool:
    """One report a task: with no fixtures, reports of set-up and tear-down would only cost time."""
    try:
        item.perform()
    except UsageError as error:
        task = item.task
        record = new_record(task.operator, task.implementation, task.case) | {
            "status": "skipped",
            "reason": str(error),
        }
        item.user_properties.append(("kernelvet", {"record": record, "note": None}))
        item.user_properties.append(("usage_error", str(error)))
    report = pytest.TestReport(
        item.nodeid, ("", 0, ""), {}, "passed", None, "call", user_properties=item.user_properties
    )
    item.ihook.pytest_runtest_logreport(report=report)
    item.user_properties = []
    return True
