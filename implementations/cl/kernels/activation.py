"""Activations, alone and for other kernels to fuse."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyopencl as cl

from implementations.cl import elementwise
from implementations.cl.kernels.unary import plan_unary, unary_options
from implementations.cl.launch import cl_kernel
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run

Activation = Mapping[str, Any] | None
"""`function`, `a` and `b`; None is the identity."""


def resolve(activation: Activation) -> tuple[str, float, float]:
    """The function of activation.h and its `a` and `b`. The clamps share one, and so one build."""
    function, a, b = (activation[key] for key in ("function", "a", "b")) if activation else ("identity", 0, 0)
    bounds = {
        "identity": (np.inf, -np.inf),
        "relu": (np.inf, 0),
        "bounded_relu": (a, 0),
        "lu_bounded_relu": (a, b),
    }
    return ("clamp", *bounds[function]) if function in bounds else (function, a, b)


def activation_option(activation: Activation) -> str:
    """The build option that defines `ACTIVATION(x, a, b)` of activation.h."""
    return f"-DACTIVATION=activation_{resolve(activation)[0]}"


def activation_arguments(activation: Activation) -> tuple[np.float32, np.float32]:
    """The `a` and `b` to pass to `ACTIVATION`."""
    _, a, b = resolve(activation)
    return np.float32(a), np.float32(b)


def _options(call: Call) -> list[str]:
    return [*unary_options(call), activation_option(call.params)]


@cl_kernel("activation", options=_options, settings=elementwise.settings, in_place=True)
def activation(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return plan_unary(program, queue, call, group, *resolve(call.params)[1:])
