"""Tasks as pytest items, whose records travel on the test reports to wherever the results are kept."""

from collections.abc import Iterable, Iterator
from typing import Any

import pytest

from kernelvet.engine.checker import Checker, Record
from kernelvet.engine.recorder import Recorder
from kernelvet.engine.tasks import Task
from reports.outcome import describe_failure


class TaskItem(pytest.Item):
    def __init__(self, *, task: Task, checker: Checker, **node: Any) -> None:
        super().__init__(**node)
        self.task, self.checker = task, checker

    def perform(self) -> Record:
        record = self.task.run(self.checker)
        self.user_properties.append(("kernelvet", {"record": record, "note": self.task.note}))
        return record

    def runtest(self) -> None:
        record = self.perform()
        if record["status"] == "skipped":
            pytest.skip(record["reason"])
        if "failure" in record:
            pytest.fail(f"{record['failure']['cause']}\n{describe_failure(record)}", pytrace=False)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name


class TaskCollector(pytest.Collector):
    def __init__(self, *, tasks: Iterable[Task], checker: Checker, **node: Any) -> None:
        super().__init__(**node)
        self.tasks, self.checker = tasks, checker

    def collect(self) -> Iterator[TaskItem]:
        for task in self.tasks:
            yield TaskItem.from_parent(self, name=task.name, task=task, checker=self.checker)


def record_report(report: pytest.TestReport, recorder: Recorder) -> bool:
    """Hands the report's record, if it has one, to the recorder."""
    carried: Any = dict(report.user_properties).get("kernelvet") if report.when == "call" else None
    if carried:
        recorder.note(carried["note"])
        recorder.add(carried["record"])
    return bool(carried)
