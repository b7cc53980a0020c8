"""What must hold for every operator's declaration."""

import numpy as np
import pytest

from validation.call import Values
from validation.case import Case
from validation.catalogue import operators
from validation.params import REQUIRED, Quant
from validation.tolerances import Tolerances
from validation.truth import Truth
from validation.verdict import judge

each_operator = pytest.mark.parametrize("operator", operators().values(), ids=operators())


def precommit(operator):
    return [Case(operator, row) for row in operator.precommit_cases.rows()]


@each_operator
def test_every_case_is_valid_and_has_a_tolerance(operator):
    rows = operator.precommit_cases.rows() + operator.nightly.rows() + operator.benchmark_cases.rows()
    for call in (Case(operator, row).call for row in rows):
        for output in call.outputs:
            assert Tolerances().row(operator, call, output).reason
    assert operator.definition


@each_operator
def test_cases_cover_every_type_and_leave_every_default(operator):
    calls = [case.call for case in precommit(operator)]
    assert {call.data_type for call in calls} == set(operator.data_types)
    for name, param in operator.params.items():
        values = {repr(call.params[name]) for call in calls}
        assert len(values) > 1, f"{name} never varies"
        if param.default is not REQUIRED and not isinstance(param, Quant):
            assert values >= {repr(param.parse(name, each)) for each in param.examples}


@each_operator
def test_the_truth_passes_and_lazy_answers_fail(operator):
    cases = [case for case in precommit(operator) if 100 <= max(x.size for x in case.call.tensors) <= 5000]
    caught = {"zeros": 0, "constant": 0}
    sample = cases[:: max(1, len(cases) // 20)]
    for case in sample:
        inputs = case.inputs()
        operator.check(case.call, Values.on_host(case.call, inputs))
        truth = Truth(operator, case.call, inputs)
        assert judge(truth, truth.expected, Tolerances())[0].passed, case.id
        for name, value in (("zeros", 0), ("constant", 1)):
            outputs = {key: np.full_like(array, value) for key, array in truth.expected.items()}
            caught[name] += not judge(truth, outputs, Tolerances())[0].passed
    assert min(caught.values()) >= len(sample) / 2 > 0, f"most cases prove little: {caught} of {len(sample)}"
