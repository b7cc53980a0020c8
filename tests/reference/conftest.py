"""ONNX's own node test cases, as an independent check of the references."""

import importlib
from dataclasses import dataclass

import numpy as np
import pytest


@dataclass(frozen=True)
class NodeCase:
    """One call of one ONNX operator and the outputs that ONNX expects of it."""

    name: str  # such as "test_add_bcast"
    op_type: str
    attributes: dict  # strings are decoded; defaults are absent
    inputs: list  # None stands where an optional input is skipped
    outputs: list


def _node_case(case):
    from onnx import TensorProto, helper, numpy_helper

    def array(value):
        return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)

    (node,) = case.model.graph.node
    ((inputs, outputs),) = case.data_sets
    values = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    attributes = {
        name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()
    }
    present = map(array, inputs)
    padded = [next(present) if name else None for name in node.input]
    return NodeCase(case.name, node.op_type, attributes, padded, [array(output) for output in outputs])


@pytest.fixture(scope="session")
def onnx_cases():
    """`onnx_cases("Add")` lists the `NodeCase`s of that operator, and fails if there is none.

    They come from `onnx.backend.test.case.node.<module>`, by default the operator's name in lower case.
    Importing a module is what generates its cases; importing all of them takes long.
    """
    registry = pytest.importorskip("onnx.backend.test.case.node")

    def load(op_type, module=None):
        with np.errstate(all="ignore"):
            importlib.import_module(f"{registry.__name__}.{module or op_type.lower()}")
        cases = [
            _node_case(case)
            for case in registry._NodeTestCases
            if "_expanded" not in case.name and case.model.graph.node[0].op_type == op_type
        ]
        assert cases, f"ONNX has no node case for {op_type}"
        return cases

    return load
