"""Checking from Python: in a script, or in a user's tests."""

import os
from collections.abc import Callable
from typing import Any

from kernelvet.engine.checker import SHARED_SANDBOXES, Checker, Record, Sandboxes
from kernelvet.engine.options import Options
from kernelvet.engine.sandbox import CHILD_OF
from kernelvet.engine.tasks import built_in_kernels, kernel_tasks
from reports.outcome import Outcome
from validation.errors import UsageError, unknown
from validation.implementation import DECLARED, Implementation


class CheckFailed(AssertionError):
    """A kernel failed, or none of its cases could be checked. `records` holds every case's result."""

    def __init__(self, message: str, records: list[Record]) -> None:
        super().__init__(message)
        self.records = records


def declarations_of(functions: tuple[Any, ...]) -> list[Implementation]:
    for function in functions:
        if not any(each.function is function for each in DECLARED):
            raise UsageError(f"{getattr(function, '__name__', function)!r} has no @kv.implementation")
    return [each for each in DECLARED if any(each.function is function for function in functions)]


def built_in(operator: str, backend: str) -> Callable[..., Any]:
    """A built-in kernel, for `check`."""
    for kernel in built_in_kernels([operator], [backend]):
        return kernel.function
    raise UsageError(f"the {backend} backend has no kernel for {operator}")


def check(*kernels: Callable[..., Any], **options: Any) -> list[Record]:
    """Run every case of these kernels, and return the result records. Raises CheckFailed with the diagnosis.

    The options are those of the command line: `mode`, `seed`, `device`, `tolerances`, `images`, `case`,
    `timeout` and `sanitize`. With `isolate=False` the kernels run in this process, for a debugger.
    """
    __tracebackhide__ = True
    for name in options.keys() - Options.__dataclass_fields__.keys():
        raise UsageError(unknown("option", name, Options.__dataclass_fields__))
    if os.environ.get(CHILD_OF) == str(os.getppid()):
        return []  # The child is importing a module that checks its own kernels.
    # Between two checks in a notebook, code is edited and rebuilt; a child would keep running the old.
    own: Sandboxes = {}
    checker = Checker(Options(**options), SHARED_SANDBOXES if "PYTEST_CURRENT_TEST" in os.environ else own)
    try:
        records = [task.run(checker) for task in kernel_tasks(declarations_of(kernels), checker.options)]
    finally:
        for sandbox in own.values():
            sandbox.stop()
    outcome = Outcome.of(records)
    if outcome.exit_status:
        raise CheckFailed(outcome.explanation(), records)
    return records


def suite(*kernels: Callable[..., Any], **options: Any) -> Callable[[], None]:
    """A test of these kernels: `test_sigmoid = kv.suite(my_sigmoid)`.

    Under `kernelvet.plugin` each case is a test of its own; without it they all run as one.
    """

    def test() -> None:
        __tracebackhide__ = True
        check(*kernels, **options)

    vars(test)["kernelvet_suite"] = declarations_of(kernels), options
    return test
