"""ONNX Runtime's CPU functions under kernelvet: kernelvet check examples/check_onnxruntime.py

In ONNX Runtime 1.32, Relu, Softplus, Exp, Log, Sin and Round pass. kernelvet finds that
- Sigmoid, Elu and Gelu keep only an absolute accuracy: Elu gives 0 for small negative inputs, and the
  negative tails of the other two are thousands to millions of ULP off. `--tolerances relaxed` accepts that;
- HardSwish and Gelu turn -inf into NaN.
"""

from functools import cache

import onnxruntime
from onnx import TensorProto, helper

import kernelvet as kv

NODES = {
    ("activation", "logistic"): "Sigmoid",
    ("activation", "tanh"): "Tanh",
    ("activation", "relu"): "Relu",
    ("activation", "soft_relu"): "Softplus",
    ("activation", "elu"): "Elu",
    ("activation", "hard_swish"): "HardSwish",
    ("activation", "gelu"): "Gelu",
    ("elementwise_unary", "exp"): "Exp",
    ("elementwise_unary", "log"): "Log",
    ("elementwise_unary", "sin"): "Sin",
    ("elementwise_unary", "round"): "Round",
}


@cache
def session(node):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph([helper.make_node(node, ["x"], ["y"])], node, [x], [y])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 20)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def declare(operator, function, node):
    @kv.implementation(operator, name=node, dtypes=["float32"], only={"function": [function]})
    def kernel(src):
        return session(node).run(None, {"x": src})[0]


for (operator, function), node in NODES.items():
    declare(operator, function, node)
