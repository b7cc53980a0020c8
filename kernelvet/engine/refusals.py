"""Invalid arguments as cases: each must be refused, in words that name the cause."""

from collections.abc import Iterator

from kernelvet.engine.checker import Checker, Record, new_record
from validation.call import Values
from validation.case import Case, Input, label
from validation.errors import InvalidArgument
from validation.operator import Invalid, Operator
from validation.params import REQUIRED

VALIDATE = "validate"
"""Stands for the implementation in these cases, which no kernel sees."""


def refusals(operator: Operator) -> Iterator[Invalid]:
    """The declared ones, and those that follow from the operator's types and parameters."""
    yield from operator.invalid
    first = Case(operator, operator.precommit_cases.rows()[0])
    name, info = next(iter(first.call.inputs)), first.call.first_input
    yield Invalid("data_type", "complex64", **{name: Input(info.shape, "complex64")})
    for name, param in operator.params.items():
        if param.default is REQUIRED:
            yield Invalid(f"{name}/missing", f"{name} is required", **{name: _Given(None)})
        for number, value in enumerate(param.illegal_values()):
            yield Invalid(f"{name}/{number}:{label(value)}", name, **{name: _Given(value)})


class _Given:
    """A value for the call alone: the case is built without it, since a builder expects legal ones."""

    def __init__(self, value: object) -> None:
        self.value = value


def check_refusal(checker: Checker, operator: Operator, invalid: Invalid) -> Record:
    given = {name: each.value for name, each in invalid.changes.items() if isinstance(each, _Given)}
    choices = {name: each for name, each in invalid.changes.items() if name not in given}
    case = Case(operator, operator.precommit_cases.rows()[0] | choices)
    inputs, params = case.arguments
    case = Case.literal(operator, inputs, params | given)
    try:
        operator.check(case.call, Values.on_host(case.call, case.inputs()))
        problem = f"{case.call} was accepted"
    except InvalidArgument as error:
        problem = "" if invalid.says in str(error) else f"the message lacks {invalid.says!r}: {error}"
    record = new_record(operator.name, VALIDATE, f"invalid:{invalid.label}")
    if problem:
        return record | {
            "status": "failed",
            "failure": {"cause": "invalid arguments not refused", "message": problem},
        }
    return record | {"status": "passed"}
