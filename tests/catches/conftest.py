import math

import pytest

from validation.case import Case
from validation.catalogue import find_operator
from validation.signature import keywords_for
from validation.tolerances import Tolerances
from validation.truth import Truth
from validation.verdict import judge


@pytest.fixture
def is_caught():
    """Whether a default case rejects a kernel's values. Unlike `kv.check`, it stops at the first."""

    def check(name, kernel):
        operator = find_operator(name)
        for row in sorted(operator.precommit_cases.rows(), key=lambda row: math.prod(row["shape"])):
            case = Case(operator, row)
            truth = Truth(operator, case.call, case.inputs())
            results = kernel(*case.inputs(), **keywords_for(kernel, case.call.params))
            outputs = dict(
                zip(case.call.outputs, results if isinstance(results, tuple) else [results], strict=True)
            )
            if not judge(truth, outputs, Tolerances())[0].passed:
                return True
        return False

    return check
