"""The skeleton of operators that read a rectangle around each pixel, and the one way to extend an image."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from implementations.cpu.elementwise import as_tuple, tuple_of
from implementations.cpu.jit import Function, Kernel
from implementations.cpu.simd import (
    S64,
    VECTOR_BYTES,
    Pointer,
    Rows,
    Value,
    allocate,
    clamp,
    convert,
    either,
    inline,
    lanes_of,
    load,
    loop,
    maximum,
    minimum,
    release,
    row,
    select,
    splat,
    stack,
    store,
    stream,
    when,
)
from validation.call import Call
from validation.implementation import Run


class Border(NamedTuple):
    """What lies past the edges of each image of a stack of images."""

    height: int
    """Of one image."""
    replicate: bool
    value: float


def border_of(call: Call) -> Border:
    """An undefined border is replicated."""
    return Border(call.first_input.shape[-2], call.border != "constant", float(call.border_value))


@inline
def extend_row(line: Pointer, src: Rows, top: Any, y: Any, border: Border, reach: int) -> None:
    """Write row `y` of the extended image that starts at row `top` to `line[-reach : width + reach]`.

    A register's worth of elements on each side of that range may be overwritten.
    """
    lanes = lanes_of(line.dtype)
    source = row(src, top + clamp(y, 0, border.height - 1), line.dtype)
    value = convert(border.value, line.dtype)
    for from_image in either(((y >= 0) & (y < border.height)) | border.replicate, likely=True):
        for x in loop(0, src.width, lanes):
            stream(source + x, lanes)
            store(line + x, load(source + x, lanes, src.width - x) if from_image else splat(value, lanes))
    left, right = (splat(select(border.replicate, source[x], value), lanes) for x in (0, src.width - 1))
    for done in range(0, reach, lanes):
        store(line - lanes - done, left)
        store(line + src.width + done, right)


class Lines:
    """Scratch rows in a ring, each with room on both sides for `extend_row` and for whole vectors."""

    MARGIN = 4 * VECTOR_BYTES

    def __init__(self, dtype: DTypeLike, count: Any, width: Any) -> None:
        self.count = count
        self._pitch = (width + 3 * self.MARGIN - 1) & -self.MARGIN
        self._memory = allocate(dtype, self._pitch * count)
        self._starts = stack(S64, count) if isinstance(count, int) else stack(S64, self.MOST)
        for index in loop(0, count):
            self._starts[index] = self._pitch * index + self.MARGIN

    MOST = 16
    """The most rows when their count is known only at run time."""

    def __getitem__(self, age: Any) -> Pointer:
        """Row 0 is the oldest."""
        return self._memory + self._starts[age]

    def advance(self) -> Pointer:
        """Make the oldest row the newest, and return it to be filled."""
        oldest = self._starts[0]
        for index in range(self.count - 1) if isinstance(self.count, int) else loop(0, self.count - 1):
            self._starts[index] = self._starts[index + 1]
        self._starts[self.count - 1] = oldest
        return self._memory + oldest

    def release(self) -> None:
        release(self._memory)


def slide(
    first: Any, last: Any, border: Border, rows: Any, push: Callable[[Value, Value], None]
) -> Iterator[Value]:
    """Loop over output rows `first..last` of a stack of images, for a filter of `rows` rows.

    Before each, `push(top, y)` has been run for its source rows in order, ready for `extend_row`.
    """
    height, reach = border.height, rows >> 1
    for top in loop(first // height * height, last, height):
        start = maximum(first - top, 0)
        for y in loop(start - reach, minimum(last - top, height) + reach):
            push(top, y)
            with when(y >= start + reach):
                yield top + y - reach


def neighbourhood(
    body: Callable[..., Any],
    size: tuple[int, int],
    dtype: DTypeLike,
    outputs: Sequence[DTypeLike],
    params: Sequence[Any] = (),
    lanes: int | None = None,
    across: Callable[..., Any] | None = None,
) -> Function:
    """The kernel for a traced `body(window, *params)` that returns the output vector or vectors.

    `window[i][j]` is the vector of neighbours in row i and column j of a rectangle of odd `size`.
    A separable filter gives `across(window_row, *params)`, which runs once for each source row and returns
    a vector or a tuple of them; `window[i]` is then its result for row i.
    """
    rows, cols = size
    step = lanes or lanes_of(dtype)

    def taps(line: Pointer) -> list[Value]:
        return [load(line + (j - cols // 2), step) for j in range(cols)]

    @inline
    def filter_rows(first: Value, last: Value, border: Border, values: Any, tensors: Any) -> None:
        src, *dsts = tensors
        extended = Lines(dtype, 1 if across else rows, src.width)
        # Traced here only for the types of its results; LLVM drops the code.
        sample = across(taps(extended[0]), *values) if across else ()
        passes = [Lines(each.dtype, rows, src.width) for each in as_tuple(sample)]

        def push(top: Value, y: Value) -> None:
            line = extended.advance()
            extend_row(line, src, top, y, border, cols // 2)
            if across:
                newest = [lines.advance() for lines in passes]
                for x in loop(0, src.width, step):
                    for at, result in zip(newest, as_tuple(across(taps(line + x), *values)), strict=True):
                        store(at + x, result)

        for y in slide(first, last, border, rows, push):
            sources = [[lines[i] for lines in passes or [extended]] for i in range(rows)]
            targets = [row(dst, y, each) for dst, each in zip(dsts, outputs, strict=True)]
            for x in loop(0, src.width, step):
                window: list[Any]
                if across:
                    window = [tuple(load(at + x, step) for at in source) for source in sources]
                    window = [each[0] for each in window] if isinstance(sample, Value) else window
                else:
                    window = [taps(source[0] + x) for source in sources]
                for at, result in zip(targets, as_tuple(body(window, *values)), strict=True):
                    stream(at + x, step)
                    store(at + x, result, src.width - x)
        for lines in (extended, *passes):
            lines.release()

    def run(first: int, last: int, border: Border, values: Any, tensors: Any) -> None:
        filter_rows(first, last, border, values, tensors)

    run.__annotations__.update(values=tuple_of(params), tensors=tuple_of([Rows] * (1 + len(outputs))))
    return run


def plan_neighbourhood(
    kernel: Kernel, call: Call, threads: int | None, *params: Any, cost: float = 0.2
) -> Run:
    """`run(src, *outputs)` for a `neighbourhood` kernel that takes about `cost` ns a pixel."""
    src, border = call.first_input, border_of(call)
    launch = kernel.split(src.rows, threads, work=src.size * cost)
    return lambda *tensors: launch(border, params, tensors)
