"""Central differences."""

import pyopencl as cl

from implementations.cl.launch import cl_kernel
from implementations.cl.neighbourhood import Neighbourhood
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run

TILING = Neighbourhood(reach=(1, 1), cpu_lanes=32)


@cl_kernel("derivative", options=TILING.options(), settings=TILING.settings)
def derivative(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return TILING.plan(program.derivative, queue, call, group)
