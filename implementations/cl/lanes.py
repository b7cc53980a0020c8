"""Plans the launches of kernels on lanes.h and fold.h."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.launch import quantization_argument, temporary
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run

_EXTENT = np.dtype(
    [("bundles", "i8"), ("lanes", "i8"), ("length", "i8"), ("span", "i4"), ("team_bits", "i4")]
)
_WHOLE, _BEGIN, _END = map(np.int32, range(3))
_STATE_BYTES = 12
"""The most for one lane."""
_MAX_SPAN = 2**22
"""Keeps places in an int, and counts exact in a float."""
_SIDE_BY_SIDE, _FEWEST_SIDE_BY_SIDE = 16, 2
"""The work-items that read one row together, across. Fewer do where that spares a second launch."""


class Form(NamedTuple):
    """The numbers of lanes.h for a kind of device, and the work-items that keep one compute unit busy."""

    vector: int
    batch: int
    group: int
    busy: int


CPU, GPU = Form(16, 1, 1, 4), Form(4, 8, 256, 1024)

GROUP = 128
"""For kernels whose work-items share nothing."""


def form_of(device: cl.Device) -> Form:
    return CPU if is_cpu(device) else GPU


def _power_of_two(at_least: float) -> int:
    return 1 << max(0, math.ceil(at_least) - 1).bit_length()


class Teams(NamedTuple):
    form: Form
    along: bool
    bundles: int
    lanes: int
    length: int
    team: int

    @classmethod
    def of(cls, device: cl.Device, outer: int, length: int, inner: int) -> Self:
        """A team holds its lanes in one batch, reads whole memory sectors, and helps to fill the device."""
        form, along = form_of(device), inner == 1
        columns = math.ceil(inner / form.vector)
        vectors, bundles = length / form.vector if along else length, outer * columns
        filling = min(vectors, device.max_compute_units * form.busy / bundles / 4)
        team = _power_of_two(max(vectors / form.batch, filling, min(4, vectors) if along else 1))
        in_one_launch = filling > _SIDE_BY_SIDE and vectors / form.batch <= form.group // _FEWEST_SIDE_BY_SIDE
        side_by_side = min(_FEWEST_SIDE_BY_SIDE if in_one_launch else _SIDE_BY_SIDE, _power_of_two(columns))
        return cls(form, along, bundles, inner, length, min(team, max(1, form.group // side_by_side)))

    @property
    def batch_span(self) -> int:
        return self.team * self.form.batch * (self.form.vector if self.along else 1)

    def cut(self, wanted: float) -> tuple[Any, int]:
        """The `Extent` for about so many segments of whole batches, and their number."""
        batches = math.ceil(min(self.length / max(wanted, 1), _MAX_SPAN) / self.batch_span)
        span = max(batches, 1) * self.batch_span
        extent = np.array((self.bundles, self.lanes, self.length, span, self.team.bit_length() - 1), _EXTENT)
        return extent, max(1, math.ceil(self.length / span))

    def launch(self, program: Program, queue: cl.CommandQueue, segments: int, *arguments: Any) -> None:
        """The first and the last Array among the arguments are the source and the destination."""
        group, vector = self.form.group, self.form.vector
        src, *_, dst = (each for each in arguments if isinstance(each, Array))
        starts = (each.offset // each.dtype.itemsize for each in (src, dst))
        aligned = group > 1 and math.gcd(self.length if self.along else self.lanes, *starts) % vector == 0
        kernel = getattr(program, ("along" if self.along else "across") + "_aligned" * aligned)
        kernel(queue, (math.ceil(self.bundles * self.team / group) * group, segments), (group, 1), *arguments)


def plan_fold(
    program: Program, queue: cl.CommandQueue, call: Call, shape: tuple[int, int, int], params: Sequence[float]
) -> Run:
    """For a kernel of fold.h on a tensor of the shape `(outer, length, inner)`."""
    teams = Teams.of(queue.device, *shape)
    idle = queue.device.max_compute_units * teams.form.busy // max(teams.bundles * teams.team, 1)
    extent, segments = teams.cut(min(idle, teams.length / teams.batch_span / 2, max(64, 4 * teams.team)))
    layout = extent, np.int32(segments)
    values = np.array([*params, 0, 0, 0][:4], np.float32), *map(quantization_argument, (call.src, call.dst))
    maps = call.dst.size == call.src.size

    def run(src: Array, dst: Array) -> None:
        if segments == 1:
            teams.launch(program, queue, 1, src, dst, None, *layout, _WHOLE, *values)
            return
        partial = temporary(queue, (teams.bundles * segments * teams.form.vector * _STATE_BYTES,), np.uint8)
        teams.launch(program, queue, segments, src, dst, partial.data, *layout, _BEGIN, *values)
        teams.launch(program, queue, segments if maps else 1, src, dst, partial.data, *layout, _END, *values)

    return run
