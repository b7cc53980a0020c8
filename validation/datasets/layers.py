"""The shapes of layers in real networks, for one picture or one sequence."""

from typing import NamedTuple

from validation.tensor import Shape


class Layer(NamedTuple):
    """A convolution of square planes with a square filter, padded by half the filter."""

    channels: int
    side: int
    outputs: int
    size: int
    stride: int = 1


RESNET50 = [
    Layer(3, 224, 64, 7, 2),
    Layer(64, 56, 64, 3),
    Layer(64, 56, 256, 1),
    Layer(256, 56, 64, 1),
    Layer(128, 56, 128, 3, 2),
    Layer(128, 28, 128, 3),
    Layer(512, 28, 1024, 1, 2),
    Layer(256, 14, 256, 3),
    Layer(1024, 14, 256, 1),
    Layer(512, 7, 512, 3),
    Layer(512, 7, 2048, 1),
]

MOBILENET_POINTWISE = [Layer(32, 112, 64, 1), Layer(256, 28, 256, 1), Layer(1024, 7, 1024, 1)]

MOBILENET_DEPTHWISE = [
    Layer(32, 112, 32, 3),
    Layer(64, 112, 64, 3, 2),
    Layer(128, 56, 128, 3),
    Layer(256, 28, 256, 3, 2),
    Layer(512, 14, 512, 3),
    Layer(1024, 7, 1024, 3),
]

FEATURE_MAPS: list[Shape] = [(1, 64, 112, 112), (1, 256, 56, 56), (1, 512, 28, 28), (1, 2048, 7, 7)]
"""NCHW tensors between the stages of ResNet-50."""

CLASSIFIERS: list[Shape] = [(1, 2048, 1000), (1, 1024, 1000)]
"""(M, K, N) of the last layers of ResNet-50 and MobileNet."""

TOKENS, WIDTH, HEADS = 512, 768, 12
"""A transformer block the size of BERT-base's."""

TRANSFORMER_DENSE: list[Shape] = [
    (TOKENS, WIDTH, WIDTH),
    (TOKENS, WIDTH, 4 * WIDTH),
    (TOKENS, 4 * WIDTH, WIDTH),
]
"""(M, K, N) of a projection and of the two feed-forward layers."""

ATTENTION: list[Shape] = [(HEADS, TOKENS, WIDTH // HEADS, TOKENS), (HEADS, TOKENS, TOKENS, WIDTH // HEADS)]
"""(batch, M, K, N) of the scores and of their product with the values."""

TRANSFORMER_TENSORS: list[Shape] = [(TOKENS, WIDTH), (TOKENS, 4 * WIDTH), (HEADS, TOKENS, TOKENS)]
"""What is normalized, what is activated, and what goes through softmax."""
