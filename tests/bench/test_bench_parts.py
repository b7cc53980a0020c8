import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv
from implementations.cl.scheduler import get_scheduler
from kernelvet.bench import timing
from kernelvet.bench.limits import OpenCLLimits
from kernelvet.bench.peer import Timed, all_peers, open_library
from kernelvet.bench.stations import OpenCL
from kernelvet.bench.workload import PERIOD, make_workload
from kernelvet.contract import Contract
from kernelvet.engine.options import Options
from kernelvet.engine.selection import select_workloads
from validation.case import Case
from validation.catalogue import find_operator, operators
from validation.implementation import DECLARED
from validation.tolerances import Tolerances

SIZE = 3 * PERIOD + 100


def unary_workload(function, data_type="float32", shape=(SIZE,), operator="elementwise_unary"):
    choices = {"function": function, "data_type": data_type, "shape": shape}
    return make_workload(Case(find_operator(operator), choices), Tolerances())


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, SIZE - 1) | st.sampled_from([PERIOD - 1, PERIOD, 3 * PERIOD, SIZE - 1]))
def test_one_wrong_element_shows_wherever_it_lies(at):
    workload = unary_workload("neg")
    result = -workload.inputs[0]
    assert workload.judge({"dst": result})[0].passed
    result[at] = np.nextafter(result[at], np.inf)
    assert not workload.judge({"dst": result})[0].passed


@pytest.mark.parametrize("border", ["constant", "replicate", "undefined"])
def test_a_tall_image_is_judged_as_the_whole_reference_would(border):
    choices = {"size": (9, 3), "weights": "signed", "divisor": "fitted", "out_dtype": "int16"}
    case = Case(find_operator("convolution"), choices | {"border": border, "shape": (1400, 7)})
    workload = make_workload(case, Tolerances())
    result = kv.compute("convolution", *workload.inputs, backend="reference", **case.call.params)
    assert len(workload.truth.expected["dst"]) < 1400 and workload.judge({"dst": result})[0].passed
    for y in [*range(0, 1400, 50), 3, 4, 501, 502, 1003, 1004, 1395, 1396, 1399]:
        wrong = result.copy()
        wrong[y, 3] ^= 1
        assert workload.judge({"dst": wrong})[0].passed == (border == "undefined" and not 4 <= y < 1396)


def test_periods_may_differ_within_the_tolerance():
    workload = unary_workload("exp")
    result = np.exp(workload.inputs[0].astype(np.float64)).astype(np.float32)
    result[-1] = np.nextafter(result[-1], np.inf)
    verdict = workload.judge({"dst": result})[0]
    assert verdict.passed and verdict.error_and_limit[0] > 0


@pytest.mark.parametrize("spoil", [lambda x: x[:PERIOD], lambda x: x.astype(np.float64), lambda x: x[None]])
def test_a_result_of_another_shape_or_type_fails(spoil):
    workload = unary_workload("neg")
    assert not workload.judge({"dst": spoil(-workload.inputs[0])})[0].passed


def test_a_function_is_timed_inside_its_domain():
    (src,) = unary_workload("log").inputs
    assert src.min() > 0 and len(np.unique(src)) > PERIOD / 3


def test_samples_warm_up_and_stop_with_the_budget(monkeypatch):
    clock, durations = [0.0], iter([9, 9, 4, 5, 6, 5, *[5] * 100])

    def sample():
        clock[0] += (seconds := next(durations))
        return seconds

    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])
    assert timing.measure(sample, budget=100) == {"seconds": 5, "least": 4, "spread": 0, "samples": 17}
    assert timing.measure(sample, budget=2)["samples"] == 3
    assert timing.measure(sample, budget=0.1) == {"seconds": 5, "least": 5, "spread": None, "samples": 1}


def test_the_kernels_that_measure_a_device_run():
    station = OpenCL(get_scheduler())
    station.gpu = "any device, timed as a GPU is"
    limits = OpenCLLimits(station, budget=0)
    assert limits.copy_seconds(6) > 0 and limits.copy_seconds(100_000) > 0
    assert station.sampler(lambda: None)() > 0


@pytest.mark.parametrize(
    ("operator", "function", "contract", "holds"),
    [
        ("convolution", lambda src, matrix: 0, {}, lambda call: call.border == "undefined"),
        ("magnitude", lambda gx, gy: 0, {"dtypes": ["int32"]}, lambda call: call.data_type == "int32"),
        ("derivative", lambda src: 0, {"shapes": [(5, 7)]}, lambda call: call.src.shape == (5, 7)),
        ("derivative", lambda src: 0, {"where": lambda x: x.src.size < 99}, lambda call: call.src.size < 99),
    ],
)
def test_workloads_are_fitted_to_a_contract(operator, function, contract, holds):
    kv.implementation(operator, **contract)(function)
    cases = select_workloads(Contract(DECLARED.pop()), Options())
    assert cases and all(holds(case.call) for case in cases)


def test_every_peer_belongs_to_an_operator():
    assert {each.operator for each in all_peers()} <= operators().keys()


@pytest.mark.parametrize("operator", ["activation", "elementwise_unary"])
@pytest.mark.parametrize("data_type", ["float32", "qs8"])
def test_adapters_compute_the_function_that_they_are_timed_for(operator, data_type):
    for module in ("cv2", "onnxruntime"):
        pytest.importorskip(module)
    peers = [
        x for x in all_peers() if x.operator == operator and x.library.cpu and x.library.module != "torch"
    ]
    for function in find_operator(operator).params["function"].examples:
        workload, covered = unary_workload(function, data_type, (8, 8), operator), 0
        for peer in peers:
            (out,), library = workload.poisoned_outputs(), open_library(peer.library, False)[0]
            if run := peer.adapter(library, workload.call, *workload.inputs, out=out):
                assert not isinstance(run, Timed)
                run()
                expected, step = workload.truth.expected["dst"].reshape(8, 8), data_type == "qs8"
                defined = np.isfinite(workload.truth.exact["dst"]).reshape(8, 8)
                assert np.allclose(out[defined], expected[defined], 1e-3, 1e-5 + step), (peer.name, function)
                covered += 1
        assert covered, function
