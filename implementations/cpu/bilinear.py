"""A shortcut for quantized add, sub and mul, which says when it is too close to a tie to be trusted."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from implementations.cpu.quantization import Quant
from implementations.cpu.simd import F32, LANES, S32, Value, any_lane, convert, fma, minimum, saturate, split

_FRACTION_BITS = 16
_WIDEST_DOUBT = 2**-8
"""In steps. Beyond it, most vectors would be worked out twice."""


class Bilinear(NamedTuple):
    """The output, in fixed point, as a function of the stored inputs. The default has no shortcut."""

    xy: float = 0.0
    x: float = 0.0
    y: float = 0.0
    constant: float = 0.0
    settled: int = 0
    """The bits of a fraction that, if any is set, put it clear of a tie."""


def bilinear_form(function: str, dtype: DTypeLike, x: Quant, y: Quant, dst: Quant) -> Bilinear:
    x_factor, y_factor, product = x.scale / dst.scale, y.scale / dst.scale, x.scale * y.scale / dst.scale
    terms = {"add": (0, x_factor, y_factor), "sub": (0, x_factor, -y_factor), "mul": (product, 0, 0)}
    # Near the ends of float32 the definition overflows or vanishes where the form does not.
    if function not in terms or not all(2**-40 < each.scale < 2**40 for each in (x, y, dst)):
        return Bilinear()
    both, first, second = terms[function]
    limits = np.iinfo(np.dtype(dtype).name)
    stored = max(-limits.min, limits.max)
    x_reach, y_reach = (max(each.offset - limits.min, limits.max - each.offset) for each in (x, y))
    constant = both * x.offset * y.offset - first * x.offset - second * y.offset + dst.offset + 0.5
    form = both, first - both * y.offset, second - both * x.offset, constant

    # The definition and the form each round a term 4 times at most, by 2^-24 of its size.
    defined = both * x_reach * y_reach + first * x_reach + abs(second) * y_reach
    largest = form[0] * stored**2 + (abs(form[1]) + abs(form[2])) * stored + abs(constant) + 1
    doubt = 2 ** math.ceil(math.log2(2**-22 * (defined + largest) + 2**-_FRACTION_BITS))
    if doubt > _WIDEST_DOUBT:
        return Bilinear()
    one = 2**_FRACTION_BITS
    xy, x_term, y_term, constant = (each * one for each in form)
    return Bilinear(xy, x_term, y_term, constant + doubt * one, one - int(2 * doubt * one))


def estimate(x: Value, y: Value, form: Bilinear) -> tuple[Value, Value]:
    """The result, and whether any of its lanes is in doubt."""
    first, second = (convert(convert(each, S32), F32) for each in (x, y))
    fixed = convert(fma(first, fma(second, form.xy, form.x), fma(second, form.y, form.constant)), S32)
    closest = reduce(minimum, split(fixed & form.settled, x.lanes // LANES))
    return saturate(fixed >> _FRACTION_BITS, x.dtype), any_lane(closest == 0)
