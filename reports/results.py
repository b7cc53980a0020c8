"""Saved runs, read and merged, with whatever makes them less than a whole."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from reports.outcome import Outcome
from reports.schema import Malformed, checked
from validation.errors import UsageError
from validation.records import RESULTS_FILE, read_records

MOST_SHARDS_NAMED = 12


@dataclass
class Run:
    """One results file. `name` tells it from the others that it is merged with."""

    file: Path
    name: str
    records: defaultdict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def read(cls, file: Path, name: str) -> "Run":
        run = cls(file, name)
        for number, record in enumerate(read_records(file), 1):
            try:
                if checked(record):
                    record["run"] = name
                    run.records[record["kind"]].append(record)
            except Malformed as error:
                raise UsageError(f"{file} is damaged: record {number} {error}") from None
        if len(run.records["run"]) != 1 or len(run.records["end"]) > 1:
            raise UsageError(f"{file} is damaged: it must describe one run")
        return run

    @property
    def header(self) -> dict[str, Any]:
        return self.records["run"][0]

    @property
    def end(self) -> dict[str, Any] | None:
        return next(iter(self.records["end"]), None)

    @property
    def devices(self) -> list[str]:
        return list(dict.fromkeys(each["device"] for each in self.records["case"] if "device" in each))

    @property
    def only_timed(self) -> bool:
        """Whether it is a benchmark that checked nothing but its workloads."""
        return (
            0 < sum(each["status"] == "passed" for each in self.records["case"]) <= len(self.records["bench"])
        )

    @property
    def problem(self) -> str | None:
        done = len(self.records["case"]) + len(self.records["mutant"])
        if self.end is None:
            return f"{self.name}: the run stopped after {done:,} results, before its end"
        if done < self.end["planned"]:
            return f"{self.name}: only {done:,} of {self.end['planned']:,} planned results are there"
        return None


def _files(path: Path) -> list[Path]:
    """A results file, a run's folder, or a folder of such folders, as CI leaves its shards."""
    if not path.is_dir():
        return [path]
    own = path / RESULTS_FILE
    return [own] if own.exists() else sorted(path.glob(f"*/{RESULTS_FILE}")) or [own]


def _names(files: list[Path]) -> list[str]:
    """The shortest ends of the paths that differ. A report should not spell out its author's folders."""
    places = [(each.parent if each.name == RESULTS_FILE else each).parts for each in map(Path.resolve, files)]
    depth = next(n for n in itertools.count(1) if len({each[-n:] for each in places}) == len(set(places)))
    return ["/".join(each[-depth:]).encode(errors="backslashreplace").decode() for each in places]


def _shard_problems(shards: list[Run]) -> Iterator[str]:
    """A whole set of shards may come once from each of several devices."""
    count = shards[0].header["shard"][1]
    copies: defaultdict[int, list[frozenset[str]]] = defaultdict(list)
    for run in shards:
        copies[run.header["shard"][0]].append(frozenset(run.devices))
    absent = (number for number in range(1, count + 1) if number not in copies)
    if missing := [str(each) for each in itertools.islice(absent, MOST_SHARDS_NAMED)]:
        listed = ", ".join(missing) + ", ..." * (count - len(copies) > len(missing))
        yield (
            f"shard {listed} of {count} is missing"
            if len(missing) == 1
            else f"shards {listed} of {count} are missing"
        )
    fewest = min(map(len, copies.values()))
    for number, devices in sorted(copies.items()):
        if len(devices) > fewest or (len(set(devices)) < len(devices) and all(devices)):
            yield f"shard {number} of {count} is repeated"


class Results:
    def __init__(self, paths: Iterable[str | Path]) -> None:
        files = [file for path in paths for file in _files(Path(path))]
        if not files:
            raise UsageError("name at least one folder of results")
        runs = map(Run.read, files, _names(files))
        # A file that is named twice counts once, unless it is a shard, where that hides a mistake.
        distinct = {number if "shard" in run.header else run.name: run for number, run in enumerate(runs)}
        self.runs = list(distinct.values())

    def __getitem__(self, kind: str) -> list[dict[str, Any]]:
        return [record for run in self.runs for record in run.records[kind]]

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome.of([*self["contract"], *self["case"], *self["mutant"]])

    @cached_property
    def problems(self) -> list[str]:
        """Why these results are incomplete."""
        problems = [run.problem for run in self.runs if run.problem]
        sets: defaultdict[tuple[Any, ...], list[Run]] = defaultdict(list)
        for run in self.runs:
            if shard := run.header.get("shard"):
                sets[shard[1], *map(run.header.get, ("selection", "seed", "mode", "tolerances"))].append(run)
        for shards in sets.values():
            which = f" (of the run of {shards[0].name}; the others differ in cases or options)" * (
                len(sets) > 1
            )
            problems += [problem + which for problem in _shard_problems(shards)]
        return problems

    @property
    def exit_status(self) -> int:
        return self.outcome.exit_status or 2 * bool(self.problems)

    @property
    def verdict(self) -> str:
        if self.outcome.exit_status == 1:
            return "Failed, and incomplete" if self.problems else "Failed"
        return "Incomplete" if self.problems else "Nothing was checked" if self.exit_status else "Passed"
