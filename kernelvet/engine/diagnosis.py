"""Reads the likely cause of wrong values from their pattern, and puts the evidence into words."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from validation.records import Picture
from validation.tensor import Array
from validation.truth import Truth
from validation.verdict import Verdict

CONVINCING = math.log(200)
"""A pattern counts when chance would put the wrong elements inside it less than once in 200 times."""

LARGEST_READ = 2**24
"""Reading a pattern takes some fifty bytes an element."""

PICTURE_CELLS = (64, 96)


def wrong_mask(verdict: Verdict) -> Array:
    assert verdict.deviations
    mask = np.zeros(verdict.actual.size, bool)
    mask[verdict.deviations.at[verdict.deviations.wrong]] = True
    return mask.reshape(verdict.actual.shape)


def _paired_inputs(truth: Truth, shape: tuple[int, ...]) -> dict[str, Array]:
    """The inputs that have an element for each of the output's."""
    return {name: x for name, x in truth.inputs.items() if x is not None and x.shape == shape}


def _places(wrong: Array) -> Iterator[tuple[str, Array]]:
    """Regions that hold every wrong element, each drawn as tightly as it can be."""
    *_, height, width = (1, 1, *wrong.shape)
    flat = np.arange(wrong.size).reshape(wrong.shape)
    column, row = flat % width, flat // width % height
    first, first_column, first_row = (int(each[wrong].min()) for each in (flat, column, row))
    image, within = divmod(first, height * width)
    if image:
        yield "wrong after the first image: leading axes", flat >= first - within
    starts = [(column, first_column, width)]
    if not (image and within < width):  # Where an image begins, that is the likelier reason.
        starts.append((flat, first, wrong.size))
    for position, start, length in starts:
        if start >= 255 and (length - start >= 128 or start % 2**15 == 0):
            yield "wrong past a certain size: an index overflows or a launch is too small", position >= start
    if wrong.size - first < min(128, width):
        yield "wrong in the last elements: the vector tail", flat >= first
    if width - first_column < 128 and wrong.size > width:
        yield "wrong in the last columns: the vector tail", column >= first_column
    if wrong.ndim >= 2:
        if height - first_row < 16:
            yield "wrong in the last rows", row >= first_row
        depth = np.minimum(np.minimum(row, height - 1 - row), np.minimum(column, width - 1 - column))
        if depth[wrong].max() < 8:
            yield "wrong at the border", depth <= depth[wrong].max()
    for tile in (8, 16, 32, 64, 128, 256):
        for position in (column, row):
            distance = np.minimum(position % tile, tile - 1 - position % tile)
            reach = distance[wrong].max()
            if reach < min(4, tile // 4) and len(np.unique(position[wrong] // tile)) > 2:
                yield "wrong at the seams between tiles", distance <= reach


def _values(truth: Truth, verdict: Verdict) -> Iterator[tuple[str, Array]]:
    expected = truth.expected[verdict.output]
    for array in _paired_inputs(truth, expected.shape).values():
        if array.dtype.kind == "f":
            size, limits = np.abs(array), np.finfo(array.dtype)
            yield "wrong only for NaN", np.isnan(array)
            yield "wrong only for infinities", np.isinf(array)
            yield "wrong only for zeros", array == 0
            yield "wrong only for subnormals", (size > 0) & (size < limits.smallest_normal)
            yield "wrong only at rounding ties", size % 1 == 0.5
    if expected.dtype.kind != "f":
        bounds = np.iinfo(expected.dtype)
        yield "wrong only where the result saturates", (expected == bounds.min) | (expected == bounds.max)


def kind_of_error(truth: Truth, verdict: Verdict) -> str:
    assert verdict.deviations
    wrong = wrong_mask(verdict)
    actual, expected = verdict.actual[wrong], truth.expected[verdict.output][wrong]
    error = verdict.deviations.error[verdict.deviations.wrong]
    if actual.dtype.kind != "f":
        return "off by one: rounding or ties" if error.max() == 1 else "wrong values"
    if (np.isfinite(expected) & ~np.isfinite(actual)).all():
        return "a finite result becomes infinite or NaN: an intermediate overflows"
    distance = np.abs(actual.astype(np.float64) - expected)
    close = (distance <= 2**-6 * np.abs(expected)) | (distance <= 2**-10)
    return "not accurate enough" if close.all() else "wrong values"


def likely_cause(truth: Truth, verdict: Verdict, established: Collection[str]) -> str:
    """The pattern that chance explains least. A cause already found in this kernel wins if it fits too."""
    if verdict.objection:
        return verdict.objection[0]
    wrong, valid = wrong_mask(verdict), truth.valid(verdict.output)
    with np.errstate(all="ignore"):
        patterns = [*_values(truth, verdict), *_places(wrong)] if wrong.size <= LARGEST_READ else []
        kind = kind_of_error(truth, verdict)
    scores: dict[str, float] = {}
    for cause, region in patterns:
        if region[wrong].all():
            inside = np.count_nonzero(region if valid is None else region & valid)
            # A region that is mostly right explains little, however many wrong elements it holds.
            score = -math.log(inside / verdict.compared) * np.count_nonzero(wrong) ** 2 / inside
            scores[cause] = max(score, scores.get(cause, 0))
    ranked = sorted(scores, key=lambda cause: -scores[cause])
    convincing = [cause for cause in ranked if scores[cause] >= CONVINCING]
    known = [cause for cause in ranked if cause in established]
    return next(iter(known + convincing), kind)


def _number(value: Any) -> str:
    return f"{float(value):.9g}" if np.asarray(value).dtype.kind == "f" else str(int(value))


def evidence(truth: Truth, verdict: Verdict) -> str:
    if verdict.objection:
        return verdict.objection[1]
    assert verdict.deviations
    count = (
        f"{np.count_nonzero(verdict.deviations.wrong):,} of {verdict.compared:,} elements of {verdict.output}"
    )
    return f"{count} are wrong\nworst at {list(_worst_index(verdict))}: {worst_element(truth, verdict)}"


def _worst_index(verdict: Verdict) -> tuple[int, ...]:
    assert verdict.deviations and verdict.worst is not None
    return tuple(map(int, np.unravel_index(verdict.deviations.at[verdict.worst], verdict.actual.shape)))


def worst_element(truth: Truth, verdict: Verdict) -> str:
    assert verdict.deviations
    index, (error, limit) = _worst_index(verdict), verdict.error_and_limit
    inputs = _paired_inputs(truth, verdict.actual.shape)
    given = "".join(f"{name} = {_number(array[index])}; " for name, array in inputs.items())
    expected, actual = _number(truth.expected[verdict.output][index]), _number(verdict.actual[index])
    rule = verdict.row.rule.describe(truth.call, verdict.output)
    measured = f"error {error:.4g} {verdict.deviations.unit}, limit {limit:.4g} ({rule})"
    return f"{given}expected {expected}, got {actual}\n{measured}"


def picture(truth: Truth, verdict: Verdict) -> Picture:
    wrong, valid = wrong_mask(verdict), truth.valid(verdict.output)
    levels = wrong.astype(np.uint8) + (True if valid is None else valid)
    levels = levels.reshape(-1, wrong.shape[-1] if wrong.ndim else 1)
    for axis, cells in enumerate(PICTURE_CELLS):
        starts = np.unique(np.arange(cells) * levels.shape[axis] // cells)
        levels = np.maximum.reduceat(levels, starts, axis)
    return {"shape": list(wrong.shape), "rows": ["".join(" .#"[each] for each in row) for row in levels]}
