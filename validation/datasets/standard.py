"""The datasets that many operators share."""

from collections.abc import Mapping, Sequence

from validation.datasets.algebra import Dataset, axes, joined, mix
from validation.datasets.fills import IMAGE_FILLS, fills_for
from validation.datasets.pictures import PHOTO_SHAPE
from validation.datasets.shapes import BENCHMARK_TENSORS, IMAGE_SHAPES, TENSOR_SHAPES
from validation.params import REQUIRED, Choice, Param
from validation.tensor import Shape, storage_type

PHOTO = axes(shape=[PHOTO_SHAPE], fill=["photo"])
"""The whole photograph. Each case made with it is repeated on every picture that a user adds."""

BORDERS = axes(border=["undefined", "constant", "replicate"], border_value=[0, 1, 77, 128, 255])


def typed_fills(data_types: Sequence[str]) -> Dataset:
    """Each data type with each of the fills that suit it."""
    return joined(axes(data_type=[each], fill=fills_for(each)) for each in data_types)


def exhaustive(data_types: Sequence[str]) -> Dataset:
    """All values of each type of up to 16 bits, and dense samples of float32."""
    sizes = {each: 256 ** storage_type(each).itemsize for each in data_types}
    narrow = (axes(data_type=[each], fill=["every"], shape=[(n,)]) for each, n in sizes.items() if n <= 2**16)
    dense = axes(data_type={"float32"} & set(data_types), fill=["moderate", "wide"], shape=[(2**15,)])
    return joined([*narrow, dense])


def images(*others: Dataset, shapes: Sequence[Shape] = IMAGE_SHAPES) -> Dataset:
    """Every image shape and fill mixed with the other datasets, and a few of those on the photograph."""
    return mix(*others, shape=shapes, fill=IMAGE_FILLS) + mix(*others, PHOTO).first(3)


def elementwise(variants: Dataset, *others: Dataset, data_types: Sequence[str]) -> Dataset:
    """Each variant with every type and fill, mixed with the shapes and the other datasets."""
    sampled = mix(variants * typed_fills(data_types), *others, shape=TENSOR_SHAPES)
    return sampled + mix(variants * exhaustive(data_types), *others)


def _choices(params: Mapping[str, Param]) -> dict[str, list[object]]:
    return {name: each.examples for name, each in params.items() if isinstance(each, Choice)}


def elementwise_cases(data_types: Sequence[str], params: Mapping[str, Param]) -> Dataset:
    """The cases of an operator that declares none: its choices, and its other parameters' examples."""
    choices = _choices(params)
    others = {name: each.values_to_try() for name, each in params.items() if each.examples}
    examples = (axes(**{name: values}) for name, values in others.items() if name not in choices)
    return elementwise(axes(**choices), *examples, data_types=data_types)


def elementwise_workloads(data_types: Sequence[str], params: Mapping[str, Param]) -> Dataset:
    required = {name: each.examples[:1] for name, each in params.items() if each.default is REQUIRED}
    return axes(**required | _choices(params), data_type=data_types, shape=BENCHMARK_TENSORS)
