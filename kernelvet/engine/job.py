"""A command's work, described so that every pytest worker can plan the same tasks."""

import hashlib
import json
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from _pytest.mark.expression import Expression

from kernelvet.engine.options import Options
from kernelvet.engine.tasks import Task
from validation.errors import UsageError


@dataclass(frozen=True)
class Job:
    planner: str
    """`module:function`, which makes the tasks from the options and the `arguments`."""
    options: Options
    arguments: dict[str, Any]
    keyword: str = ""
    """An expression as for pytest's -k."""
    shard: Sequence[int] | None = None
    """Which part, counted from 1, of how many."""

    @cached_property
    def all_tasks(self) -> list[Task]:
        tasks = pkgutil.resolve_name(self.planner)(self.options, **self.arguments)
        matches = keyword_filter(self.keyword)
        return [task for task in tasks if matches(task.name)]

    @property
    def tasks(self) -> list[Task]:
        """A shard is a contiguous share, so that it compiles only its own kernels."""
        index, total = self.shard or (1, 1)
        count = len(self.all_tasks)
        return self.all_tasks[count * (index - 1) // total : count * index // total]

    @property
    def selection(self) -> str:
        """The same for all the shards of one run."""
        options = self.options.mode, self.options.seed, self.options.sanitize
        return hashlib.sha256(repr([options, *(task.name for task in self.all_tasks)]).encode()).hexdigest()[
            :16
        ]

    def words(self) -> Iterator[str]:
        """Every string that the user gave, the names of files among them."""
        for value in [*self.arguments.values(), self.options.tolerances, self.options.images]:
            yield from (
                each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
            )

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"options": Options(**fields["options"])})


def keyword_filter(keyword: str) -> Callable[[str], bool]:
    """pytest's own -k, applied to a name alone: pytest would also match the folder that it runs in."""
    if not keyword.strip():
        return lambda name: True
    try:
        expression = Expression.compile(keyword)
    except Exception as error:
        raise UsageError(f"-k {keyword!r}: {error}") from None
    return lambda name: expression.evaluate(lambda word, /, **_: word.lower() in name.lower())
