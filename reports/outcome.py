"""What a run comes to: counts, failures by cause, and the exit status. It needs no pandas."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

Record = Mapping[str, Any]

LOWEST_MUTATION_SCORE = 0.95
ENOUGH_FOR_A_PATTERN = 1e-3
"""A value that all failures share is named if chance would do that less often than this."""


@dataclass
class FailureGroup:
    """The failures of one kernel that have one cause."""

    operator: str
    implementation: str
    cause: str
    records: list[Record] = field(default_factory=list)
    only_with: list[str] = field(default_factory=list)
    """Choices, such as `border:constant`, that every failure has and many passing cases lack."""

    @property
    def example(self) -> Record:
        return next((each for each in self.records if "script" in each["failure"]), self.records[0])

    @property
    def title(self) -> str:
        count = f"{len(self.records)} case{'s' * (len(self.records) > 1)}"
        only = f", all with {' and '.join(self.only_with)}" if self.only_with else ""
        return (
            f"{self.implementation} ({self.operator}) {self.example['status']}: {self.cause} ({count}{only})"
        )

    @property
    def details(self) -> str:
        return describe_failure(self.example)


def describe_failure(record: Record) -> str:
    failure = record["failure"]
    lines = [f"case: {record['case']}", failure["message"]]
    lines += [f"{label}: {failure[key]}" for key, label in _LINES.items() if key in failure]
    return "\n".join(lines)


_LINES = {"smallest": "smallest failing case", "command": "rerun"}


class Outcome:
    def __init__(self) -> None:
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """For each implementation, the number of cases with each status."""
        self.skipped: Counter[tuple[str, str]] = Counter()
        self.contracts: list[Record] = []
        self.mutants: Counter[str] = Counter()
        self.compared = 0
        self._groups: dict[tuple[str, str, str], FailureGroup] = {}
        self._ran: defaultdict[tuple[str, str], list[str]] = defaultdict(list)

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        outcome = cls()
        for record in records:
            outcome.add(record)
        return outcome

    def add(self, record: Record) -> None:
        if record["kind"] == "contract":
            self.contracts.append(record)
        if record["kind"] == "mutant":
            self.mutants[record["outcome"]] += 1
        if record["kind"] != "case":
            return
        kernel = record["operator"], record["implementation"]
        self.counts[record["implementation"]][record["status"]] += 1
        self.compared += record.get("elements", 0)
        if record["status"] == "skipped":
            self.skipped[record["implementation"], record["reason"]] += 1
        else:
            self._ran[kernel].append(record["case"])
        if "failure" in record:
            key = (*kernel, record["failure"]["cause"])
            self._groups.setdefault(key, FailureGroup(*key)).records.append(record)

    @property
    def totals(self) -> Counter[str]:
        return sum(self.counts.values(), Counter())

    @property
    def done(self) -> int:
        """How many of a run's planned tasks have a result."""
        return self.totals.total() + self.mutants.total()

    @property
    def mutation_score(self) -> float | None:
        """The share caught of the mutants that compile and are not equivalent."""
        counted = self.mutants["caught"] + self.mutants["survived"]
        return self.mutants["caught"] / counted if counted else None

    @property
    def failures(self) -> list[FailureGroup]:
        for group in self._groups.values():
            ran = self._ran[group.operator, group.implementation]
            frequency = Counter(choice for case in ran for choice in case.split("/"))
            first, *others = (each["case"].split("/") for each in group.records)
            shared = [choice for choice in first if all(choice in each for each in others)]
            group.only_with = [
                choice
                for choice in shared
                if (frequency[choice] / len(ran)) ** len(others) < ENOUGH_FOR_A_PATTERN
            ]
        return list(self._groups.values())

    @property
    def exit_status(self) -> int:
        """1 if a kernel failed, 2 if no output was compared, else 0."""
        if self._groups:
            return 1
        if self.mutation_score is not None:
            return int(self.mutation_score < LOWEST_MUTATION_SCORE)
        return 0 if self.compared else 2

    def explanation(self) -> str:
        """Why the exit status is not 0."""
        if self._groups:
            return "\n\n".join(f"{group.title}\n{group.details}" for group in self.failures)
        return "\n".join(["nothing was checked", *(f"{name}: {reason}" for name, reason in self.skipped)])
