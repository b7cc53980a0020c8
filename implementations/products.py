"""Matrix products and convolutions in one form, which both backends plan their kernels from."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from validation.call import Call
from validation.tensor import Array, Shape


class Step(NamedTuple):
    """A distance in a tensor whose pitch is not known yet: `rows * pitch + cols`."""

    rows: int = 0
    cols: int = 0

    def times(self, factor: int) -> Self:
        return type(self)(self.rows * factor, self.cols * factor)


class Steps(NamedTuple):
    """The step along each axis of a stack of images or filters."""

    item: Step
    channel: Step
    y: Step
    x: Step


class Axis(NamedTuple):
    """Along one axis, output `n` meets input `n * stride + t * dilation - before` at each tap `t`."""

    length: int
    outputs: int
    taps: int = 1
    stride: int = 1
    before: int = 0
    dilation: int = 1
    first_tap: int = 0
    tap_step: int = 1
    """Tap `t` is weight `first_tap + t * tap_step`."""
    first_output: int = 0
    output_step: int = 1
    """Output `n` is stored at `first_output + n * output_step`."""

    def span(self, count: int) -> int:
        """How many inputs lie under so many outputs."""
        return (count - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    @property
    def padded(self) -> bool:
        return self.before > 0 or self.span(self.outputs) - self.before > self.length

    def without_padding(self) -> list[Self]:
        """Runs of outputs that meet the input at the same taps, each with only those taps."""
        starts = [self.before - tap * self.dilation for tap in range(self.taps)]
        reached = [
            range(-(-start // self.stride), -(-(start + self.length) // self.stride)) for start in starts
        ]
        ends = {min(max(end, 0), self.outputs) for each in reached for end in (each.start, each.stop)}
        runs = []
        for first, last in itertools.pairwise(sorted(ends | {0, self.outputs})):
            run = self._replace(
                outputs=last - first, first_output=self.first_output + first * self.output_step
            )
            if taps := [tap for tap, outputs in enumerate(reached) if first in outputs]:
                before, first_tap = (
                    starts[taps[0]] - first * self.stride,
                    self.first_tap + taps[0] * self.tap_step,
                )
                runs.append(run._replace(taps=len(taps), before=before, first_tap=first_tap))
            else:
                runs.append(run.meeting_nothing())
        return runs

    def meeting_nothing(self) -> Self:
        """With one tap, which lies past the input."""
        return self._replace(taps=1, stride=1, before=-self.length)


class Product(NamedTuple):
    """A grouped correlation. A matrix product is one over a column of pixels with a filter of one tap."""

    batch: int
    groups: int
    channels: int
    outputs: int
    """Those of one group, like `channels`."""
    y: Axis
    x: Axis
    channels_last: bool
    src: Steps
    weights: Steps
    dst: Steps
    """For every element: `Axis.output_step` comes on top."""
    weights_per_item: Step = Step()
    depthwise: bool = False
    """Each group is one input channel."""

    @property
    def taps(self) -> int:
        return self.y.taps * self.x.taps

    @property
    def padded(self) -> bool:
        return self.y.padded or self.x.padded


def _channels_first(values: Sequence[Any], layout: str) -> list[Any]:
    item, *rest = values
    return [item, rest[-1], *rest[:-1]] if layout == "NHWC" else [item, *rest]


def _steps(shape: Shape) -> list[Step]:
    return [*(Step(math.prod(shape[axis + 1 : -1])) for axis in range(len(shape) - 1)), Step(cols=1)]


def _phases(length: int, count: int, side: int, stride: int, before: int) -> list[Axis]:
    """The outputs of a transposed convolution that are `stride` apart all use the same few taps."""
    phases = []
    for first in range(min(stride, count)):
        nearest, lowest_tap = divmod(first + before, stride)
        outputs, taps = len(range(first, count, stride)), range(lowest_tap, side, stride)
        axis = Axis(length, outputs, first_output=first, output_step=stride)
        if taps:
            axis = axis._replace(
                taps=len(taps), before=len(taps) - 1 - nearest, first_tap=taps[-1], tap_step=-stride
            )
        else:
            axis = axis.meeting_nothing()
        phases.append(axis)
    return phases


def convolutions(call: Call) -> list[Product]:
    """conv2d and depthwise_conv2d are one product; deconv2d is one for each phase of its stride."""
    layout = call.layout
    batch, channels, *plane = _channels_first(call.src.shape, layout)
    _, outputs, *counts = _channels_first(call.dst.shape, layout)
    src, dst = (Steps(*_channels_first(_steps(each.shape), layout)) for each in (call.src, call.dst))
    if call.operator == "depthwise_conv2d":
        groups, size = channels, _channels_first((1, *call.weights.shape), layout)[2:]
        _, by_output, *by_tap = _channels_first(_steps((1, *call.weights.shape)), layout)
        weights = Steps(by_output, Step(), *by_tap)
    else:
        groups, size = call.params.get("groups", 1), _channels_first(call.weights.shape, layout)[2:]
        weights = Steps(*_channels_first(_steps(call.weights.shape), layout))
    each_axis = list(zip(plane, counts, size, call.stride, call.padding[::2], strict=True))
    if call.operator == "deconv2d":
        ys, xs = (_phases(*each) for each in each_axis)
    else:
        ys, xs = ([Axis(*each, dilation)] for each, dilation in zip(each_axis, call.dilation, strict=True))
    sizes = batch, groups, channels // groups, outputs // groups
    depthwise = groups == channels and (groups > 1 or call.operator == "depthwise_conv2d")
    return [
        Product(*sizes, y, x, layout == "NHWC", src, weights, dst, depthwise=depthwise)
        for y in ys
        for x in xs
    ]


def matrix_product(call: Call) -> Product:
    """gemm and gemm_lowp. A `b` that all of the batch shares makes it one tall matrix."""
    depth, cols = call.b.shape[-2:]
    batch = math.prod(call.b.shape[:-2])
    rows = call.a.rows // batch
    steps = Steps(Step(rows), Step(cols=1), Step(1), Step(1))
    weights = Steps(Step(cols=1), Step(1), Step(), Step())
    return Product(
        batch, 1, depth, cols, Axis(rows, rows), Axis(1, 1), True, steps, weights, steps, Step(depth)
    )


def dense_product(call: Call) -> Product:
    """fully_connected, once `src` is a matrix."""
    rows, (outputs, depth) = call.dst.rows, call.weights.shape
    steps = Steps(Step(), Step(cols=1), Step(1), Step(1))
    return Product(
        1, 1, depth, outputs, Axis(rows, rows), Axis(1, 1), True, steps, steps._replace(item=Step(1)), steps
    )


def addend_rows(call: Call) -> Array:
    """For each row of gemm's `dst`, the row of `c` that is added to it."""
    rows = np.arange(call.c.rows).reshape(call.c.shape[:-1])
    return np.broadcast_to(rows, call.dst.shape[:-1]).flatten()


def zero_points(call: Call) -> tuple[int, int]:
    """Those of the two operands; 0 for floats."""
    if call.operator == "gemm_lowp":
        return call.a_offset, call.b_offset
    return (
        (call.src_quant["offset"], call.weights_quant["offset"]) if call.params.get("src_quant") else (0, 0)
    )


class Rescaling(NamedTuple):
    """From an int32 sum to a stored value: `clamp(R + offset, low, high)`."""

    table: Array
    """int32 rows of multipliers, left shifts and right shifts, with a column for each output channel."""
    offset: int
    low: int
    high: int


def _quantized(real: float, quant: dict[str, float]) -> float:
    with np.errstate(over="ignore"):
        steps = np.float64(np.float32(real) / np.float32(quant["scale"]))
    return np.trunc(steps + math.copysign(0.5, steps)) + quant["offset"]


def _relu_bounds(call: Call) -> tuple[float, float]:
    match call.params.get("activation"):
        case {"function": "relu"}:
            return 0, math.inf
        case {"function": "bounded_relu", "a": high}:
            return 0, high
        case {"function": "lu_bounded_relu", "a": high, "b": low}:
            return low, high
    return -math.inf, math.inf


def rescaling(call: Call, channels: int) -> Rescaling | None:
    """None where the sums are the result."""
    if stage := call.params.get("output_stage"):
        multiplier, shift = np.array(stage["multiplier"]), np.array(stage["shift"])
        offset, bounds = stage["offset"], [stage["min"], stage["max"]]
    elif quant := call.params.get("dst_quant"):
        src, weights, dst = (
            np.float32(each["scale"]) for each in (call.src_quant, call.weights_quant, quant)
        )
        fraction, exponent = np.frexp(src * weights / dst)
        multiplier, shift = fraction.astype(np.float64) * 2**31, -exponent
        offset, bounds = quant["offset"], [_quantized(each, quant) for each in _relu_bounds(call)]
    else:
        return None
    # Any int32 vanishes past a right shift of 31, and saturates at a left shift of 31.
    rows = np.where(shift > 31, 0, multiplier), np.clip(-shift, 0, 31), np.clip(shift, 0, 31)
    table = np.array([np.broadcast_to(each, channels) for each in rows], np.int32)
    limits = np.iinfo(call.dst.dtype)
    low, high = map(int, np.clip(bounds, limits.min, limits.max))
    return Rescaling(table, offset, low, high)
