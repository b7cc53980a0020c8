"""Guarded tensors: poison around and between their rows, checked after every call."""

import itertools
import operator
import random
from typing import NamedTuple

import numpy as np

from kernelvet.engine.memory import Host
from validation.implementation import Implementation
from validation.tensor import Array, TensorInfo
from validation.window import round_up

INPUT_POISONS = (0xFF, 0x7B)
OUTPUT_POISONS = (0x5A, 0xFF)
"""Bytes that read as NaN or as a huge float. They differ, so that copying one over the other shows."""


class Layout(NamedTuple):
    """How a call's tensors lie in memory, as far as the kernel's contract allows."""

    padded: bool = False
    shifted: bool = False
    """They start off the usual alignment."""
    fenced: bool = False
    """An unreadable page follows each input."""
    seed: int = 0


class Guarded:
    def __init__(
        self,
        info: TensorInfo,
        place: Host,
        kernel: Implementation,
        layout: Layout,
        position: int,
        is_input: bool,
    ) -> None:
        self.info = info
        draw = random.Random(layout.seed * 64 + position)
        item = info.dtype.itemsize
        self.row_bytes = info.cols * item
        padding = draw.choice(
            [0, item, 2 * item, 3 * item, 7 * item, 13 * item, -self.row_bytes % 128 or 128]
        )
        shift = draw.choice([0, 1, 1, 3]) if layout.shifted else 0

        self.pitch = self.row_bytes
        if info.ndim > 1 and not kernel.contiguous:
            self.pitch = round_up(self.row_bytes + (padding if layout.padded else 0), kernel.align)
        lengths = info.shape[-2:0:-1]
        self.strides = (*reversed([*itertools.accumulate(lengths, operator.mul, initial=self.pitch)]), item)
        self.strides = self.strides[len(self.strides) - info.ndim :]
        self.extent = (info.rows - 1) * self.pitch + self.row_bytes

        alignment = max(item, place.start_alignment(kernel))
        grain = max(alignment, place.block_alignment())
        before = round_up(place.guard_bytes, grain)
        if not place.guard_bytes:
            self.offset = shift * alignment
            size = self.offset + self.extent
        elif layout.fenced and is_input:
            size = before + round_up(self.extent, grain)
            self.offset = (size - self.extent) // alignment * alignment
        else:
            self.offset = before + shift * alignment
            size = round_up(self.offset + self.extent + before + min(self.pitch, 2**16), max(grain, 256))

        self.block = place.allocate(size, kernel)
        self.tensor = self.block.view(info, self.offset, self.strides)
        self.image = np.empty(size, np.uint8)

    def _elements(self, image: Array) -> Array:
        return np.ndarray(self.info.shape, self.info.dtype, image, self.offset, self.strides)

    def fill(self, poison: int, values: Array | None) -> None:
        self.image.fill(poison)
        if values is not None:
            self._elements(self.image)[...] = values
        self.block.write(self.image)

    def collect(self) -> tuple[Array, str | None]:
        """The elements as the kernel left them, and where it wrote outside them, if it did."""
        found = self.block.read()
        elements = self._elements(found).copy()
        self._elements(self.image)[...] = elements
        return elements, self._first_change(found)

    def damage(self) -> str | None:
        """Where the kernel wrote, if it did: for a tensor that it may only read."""
        return self._first_change(self.block.read())

    def _first_change(self, found: Array) -> str | None:
        changed = found != self.image
        if not changed.any():
            return None
        at = int(changed.argmax()) - self.offset
        if at < 0:
            place = f"{-at} bytes before its start"
        elif at >= self.extent:
            place = f"{at - self.extent} bytes past its end"
        elif at % self.pitch >= self.row_bytes:
            place = f"in the padding after row {at // self.pitch}"
        else:
            flat = at // self.pitch * self.info.cols + at % self.pitch // self.info.dtype.itemsize
            place = f"at index {[int(each) for each in np.unravel_index(flat, self.info.shape)]}"
        return f"{np.count_nonzero(changed)} bytes changed, the first {place}"
