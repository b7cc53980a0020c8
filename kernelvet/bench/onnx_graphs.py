"""Small ONNX Runtime sessions over NumPy arrays. Adapters get this module as `ort`.

    ort.node("LeakyRelu", src, out=out, alpha=0.1)
    ort.node("Conv", src, ort.Fixed(weights), None, out=out, pads=[1, 1, 1, 1])
    ort.graph(ort.Node("Reciprocal", ort.Node("Sqrt", src)), out)

An input is an array, a Node, None where an optional one is left out, or a constant: `Fixed`, a NumPy
scalar, or a list of integers. ONNX Runtime prepares constants once, as it does a model's weights.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from implementations.cpu.threads import get_threads
from validation.tensor import Array

__version__ = onnxruntime.__version__

OPSET, IR_VERSION = 21, 10


class Fixed(NamedTuple):
    array: Array


class Node:
    """An operator of ONNX, or with `domain="com.microsoft"` one of ONNX Runtime's own."""

    def __init__(self, kind: str, /, *inputs: Any, **attributes: Any) -> None:
        self.kind, self.inputs, self.attributes = kind, inputs, attributes


def scale_and_offset(quant: Mapping[str, Any], dtype: Any) -> tuple[Fixed, Fixed]:
    return Fixed(np.array(quant["scale"], np.float32)), Fixed(np.array(quant["offset"], dtype))


def dequantized(array: Array, quant: Mapping[str, Any] | None) -> Any:
    """With `quantized` around a node, this is the pattern that ONNX Runtime fuses into an integer kernel."""
    return Node("DequantizeLinear", array, *scale_and_offset(quant, array.dtype)) if quant else array


def quantized(real: Node, quant: Mapping[str, Any] | None, dtype: Any) -> Node:
    return Node("QuantizeLinear", real, *scale_and_offset(quant, dtype)) if quant else real


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: dict[str, Array] = {}
        self._names: dict[int, str] = {id(None): ""}

    def name(self, value: Any, results: int = 1) -> str:
        if id(value) not in self._names:
            name = self._names[id(value)] = f"v{len(self._names)}"
            if isinstance(value, Node):
                inputs = [self.name(each) for each in value.inputs]
                self.nodes.append(
                    helper.make_node(value.kind, inputs, _results(name, results), **value.attributes)
                )
            elif isinstance(value, np.ndarray):
                self.inputs[name] = np.require(value, requirements="C")
            else:
                array = value.array if isinstance(value, Fixed) else value
                self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return self._names[id(value)]


def _results(name: str, count: int) -> list[str]:
    return [name, *(f"{name}_{number}" for number in range(1, count))]


def _described(arrays: Mapping[str, Array]) -> list[Any]:
    return [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    ]


def graph(last: Node, out: Array | tuple[Array, ...], opset: int = OPSET) -> Callable[[], None]:
    """A function that runs the nodes into `out`, which has the types and shapes that `last` gives."""
    arrays, built = out if isinstance(out, tuple) else (out,), _Graph()
    outputs = dict(zip(_results(built.name(last, len(arrays)), len(arrays)), arrays, strict=True))
    model = helper.make_model(
        helper.make_graph(
            built.nodes, "peer", _described(built.inputs), _described(outputs), built.constants
        ),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = get_threads(), 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for bind, bound in ((binding.bind_input, built.inputs), (binding.bind_output, outputs)):
        for name, array in bound.items():
            bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)

    # The binding holds only addresses, so the function keeps the arrays alive.
    def run(_arrays: object = (built.inputs, outputs)) -> None:
        session.run_with_iobinding(binding)

    return run


def node(
    kind: str, /, *inputs: Any, out: Array | tuple[Array, ...], opset: int = OPSET, **attributes: Any
) -> Callable[[], None]:
    return graph(Node(kind, *inputs, **attributes), out, opset)
