"""Magnitude and phase."""

import math
from functools import cache
from typing import Any

import numpy as np
import pyopencl as cl

from implementations.cl import elementwise
from implementations.cl.launch import c_type, cl_kernel, constants
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run

_PLACES = 128
_PI = 0x3_243F6A88_85A308D3_13198A2E_03707344


def _tangent_words(numerator: int, denominator: int) -> list[int]:
    """The first 96 binary places of tan(pi * numerator / denominator), from the series of sine and cosine."""
    angle = _PI * numerator // denominator
    terms = [(-1) ** (n // 2) * (angle**n << _PLACES >> n * _PLACES) // math.factorial(n) for n in range(36)]
    tangent = (sum(terms[1::2]) << 96) // sum(terms[::2])
    return [tangent >> shift & 0xFFFFFFFF for shift in (0, 32, 64)]


@cache
def phase_arguments(queue: cl.CommandQueue, phase_type: str) -> tuple[Any, ...]:
    """`is_signed` and `tangents` for `phase_of`: where each step of the first octant begins."""
    signed = phase_type == "signed"
    starts = [(max(2 * step - 1, 0), 256) for step in range(33)] if signed else [(n, 180) for n in range(45)]
    # No ratio that is looked up reaches 1, the tangent of 45 degrees.
    words = [_tangent_words(*start) for start in starts] + [[0xFFFFFFFF] * 3] * (not signed)
    return np.int32(signed), constants(queue, np.array(words, np.uint32)).data


def _phase_options(call: Call) -> list[str]:
    return [*elementwise.options(call), f"-DT={c_type(call.gx.dtype)}"]


def _magnitude_options(call: Call) -> list[str]:
    wider, root = ("int", "rounded_root") if call.data_type == "int16" else ("long", "rounded_long_root")
    largest = np.iinfo(call.gx.dtype).max
    return [
        *_phase_options(call),
        f"-DWIDER={wider}",
        f"-DUNSIGNED=u{wider}",
        f"-DROOT={root}",
        f"-DLARGEST={largest}",
    ]


@cl_kernel("magnitude", options=_magnitude_options, settings=elementwise.settings, in_place=True)
def magnitude(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return elementwise.plan(program.magnitude, queue, call, group, np.int32(call.norm == "l1"))


@cl_kernel("phase", options=_phase_options, settings=elementwise.settings)
def phase(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return elementwise.plan(program.phase, queue, call, group, *phase_arguments(queue, call.phase_type))
