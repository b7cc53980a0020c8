"""Runs a small convolutional network layer by layer on each backend, beside ONNX Runtime.

python examples/small_network.py
"""

import numpy as np
import onnxruntime
from onnx import numpy_helper, parser

import kernelvet as kv

MODEL = """
<ir_version: 10, opset_import: ["" : 21]>
network (float[2, 3, 32, 32] images) => (float[2, 10] classes) {
    a = Conv <pads = [1, 1, 1, 1]> (images, stem, stem_bias)
    b = Relu (a)
    c = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (b)
    d = Conv <group = 16, pads = [1, 1, 1, 1], strides = [2, 2]> (c, depthwise)
    e = Conv (d, pointwise, pointwise_bias)
    f = HardSwish (e)
    g = GlobalAveragePool (f)
    h = Flatten (g)
    i = Gemm <transB = 1> (h, dense, dense_bias)
    classes = Softmax (i)
}
"""

SHAPES = {
    "stem": (16, 3, 3, 3),
    "stem_bias": (16,),
    "depthwise": (16, 1, 3, 3),
    "pointwise": (32, 16, 1, 1),
    "pointwise_bias": (32,),
    "dense": (10, 32),
    "dense_bias": (10,),
}


def with_kernelvet(images, weights, backend):
    def layer(operator, *inputs, **params):
        return kv.compute(operator, *inputs, backend=backend, **params)

    same = [1, 1, 1, 1]
    x = layer(
        "conv2d", images, weights["stem"], weights["stem_bias"], padding=same, activation={"function": "relu"}
    )
    x = layer("pooling", x, function="max", size=[2, 2], stride=[2, 2])
    x = layer("depthwise_conv2d", x, weights["depthwise"][:, 0], padding=same, stride=[2, 2])
    x = layer(
        "conv2d", x, weights["pointwise"], weights["pointwise_bias"], activation={"function": "hard_swish"}
    )
    x = layer("pooling", x, function="avg")
    x = layer("fully_connected", x, weights["dense"], weights["dense_bias"])
    return layer("softmax", x)


def with_onnx_runtime(images, weights):
    model = parser.parse_model(MODEL)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {"images": images})[0]


def main():
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in SHAPES.items()}
    images = rng.normal(size=(2, 3, 32, 32)).astype(np.float32)
    expected = with_onnx_runtime(images, weights)
    for backend in ("cpu", "cl"):
        found = with_kernelvet(images, weights, backend)
        np.testing.assert_allclose(found, expected, rtol=1e-4)
        print(f"{backend} matches ONNX Runtime to a relative {np.abs(found / expected - 1).max():.1e}")


if __name__ == "__main__":
    main()
