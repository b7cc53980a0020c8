"""The host's side of marks.h: lists whose length depends on the data."""

from typing import Any

import numpy as np
import pyopencl as cl

from implementations.cl.device import is_cpu
from implementations.cl.launch import temporary
from implementations.cl.neighbourhood import MAX_SIDE
from implementations.cl.program import Kernel, Program
from implementations.cl.scheduler import scheduler_of
from validation.errors import require
from validation.window import round_up

CHUNK_WORDS = 32
CPU_WORDS_PER_ITEM = 8


class Marks:
    """An empty set of indices below `size`, for one run. Its members are a kernel's `MARKS` and `LISTED`."""

    def __init__(self, program: Program, queue: cl.CommandQueue, size: int, group: int) -> None:
        require(size <= MAX_SIDE, f"the OpenCL backend lists up to {MAX_SIDE:,} places")
        self._program, self._queue, self._group = program, queue, group
        self._words = round_up(-(-size // 32), CHUNK_WORDS * group)
        self._chunks = self._words // CHUNK_WORDS
        self._items = self._words // (CPU_WORDS_PER_ITEM if is_cpu(queue.device) else 1)
        self.bits, self.counts, self.starts = (
            self.bitmap(),
            *(words(queue, self._chunks + 1) for _ in range(2)),
        )
        self.launch(program.clear_marks, self.bits, self.counts)

    def bitmap(self) -> Any:
        return words(self._queue, self._words)

    def launch(self, kernel: Kernel, *arguments: Any) -> None:
        """Run a kernel that visits the words."""
        kernel(self._queue, (self._items,), (self._group,), *arguments)

    def count(self) -> int:
        """Prepares for listing. Only the total comes to the host, which needs it to size the outputs."""
        size = (self._group,)
        self._program.count_marks(self._queue, size, size, self.counts, self.starts, np.int32(self._chunks))
        return read_word(self._queue, self.starts, self._chunks)


def words(queue: cl.CommandQueue, count: int) -> Any:
    """A bare scratch buffer, which costs less to make and to pass than an Array."""
    return scheduler_of(queue).allocate(4 * count)


def read_word(queue: cl.CommandQueue, buffer: Any, index: int = 0) -> int:
    word = np.empty(1, np.int32)
    cl.enqueue_copy(queue, word, buffer, src_offset=4 * index)
    return int(word[0])


def new_list(queue: cl.CommandQueue, count: int, width: int) -> tuple[Any, Any]:
    """The places and the scores of `count` detections."""
    return temporary(queue, (count, width), np.int32), temporary(queue, (count,), np.float32)
