"""Finds the smallest case that fails in the same way."""

import contextlib
import math
import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from validation.case import Case, case_id
from validation.datasets.algebra import Choices
from validation.params import REQUIRED

SECONDS = 4.0
EXAMPLES = 60


class _OutOfTime(BaseException):
    """Not an Exception, which Hypothesis would take for a failure to shrink."""


def shrink(case: Case, fails: Callable[[Case], bool]) -> Case:
    """Shrinks the shape, and moves parameters to their defaults. Gives the best so far when time is up."""
    from hypothesis import HealthCheck, Phase, errors, find, settings
    from hypothesis import strategies as st

    def side(length: int) -> st.SearchStrategy[int]:
        # Mostly the failing length itself, so that the search starts from a failure.
        return st.integers(1, 4 * length).map(lambda drawn: min(drawn, length))

    options: dict[str, st.SearchStrategy[Any]] = {}
    for name, value in case.choices.items():
        param = case.operator.params.get(name)
        if name == "shape":
            options[name] = st.tuples(*map(side, value))
        elif param and param.default is not REQUIRED and name not in case.pins:
            options[name] = st.sampled_from([param.plain_default, value, value, value])

    best, outcomes, deadline = case, {case.id: True}, time.monotonic() + SECONDS

    def size(each: Case) -> int:
        return math.prod(each.choices.get("shape", ()))

    def still_fails(changes: Choices) -> bool:
        nonlocal best
        choices = case.choices | changes
        if case_id(choices) not in outcomes:
            if time.monotonic() > deadline:
                raise _OutOfTime
            candidate = replace(case, choices=choices)
            outcomes[candidate.id] = fails(candidate)
            if outcomes[candidate.id] and size(candidate) <= size(best):
                best = candidate
        return outcomes[case_id(choices)]

    search = settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
    )
    with contextlib.suppress(_OutOfTime, errors.NoSuchExample):
        find(st.fixed_dictionaries(options), still_fails, settings=search, random=random.Random(case.seed))
    return best
