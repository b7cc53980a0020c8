"""An operator of your own, with a kernel of it: kernelvet check examples/new_operator.py"""

import numpy as np

import kernelvet as kv


@kv.operator(
    inputs=["first", "second"],
    data_types=["uint8"],
    params={"weight": kv.Integer(0, 256, default=128)},
    cases=kv.images(kv.axes(weight=[128, 0, 1, 77, 255, 256])),
    tolerance=[kv.Row(kv.Exact(), "Integer arithmetic has one right answer.")],
)
def blend(first, second, weight):
    """`(first * (256 - weight) + second * weight) / 256`, rounded to the nearest, ties up."""
    return (first.astype(int) * (256 - weight) + second.astype(int) * weight + 128) // 256


@kv.implementation("blend")
def blend_in_16_bits(first, second, *, weight, out):
    total = first * np.uint16(256 - weight) + second * np.uint16(weight)
    out[...] = (total + 128) >> 8
