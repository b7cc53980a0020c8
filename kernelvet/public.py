"""Everything that `import kernelvet as kv` offers."""

import kernelvet.operators as operators
from kernelvet.api import Configured, Status, compute, configure, to_device, to_host, validate
from kernelvet.engine.check import CheckFailed, built_in, check, suite
from kernelvet.loading import load
from kernelvet.results import read_results
from validation.call import Call
from validation.case import Input
from validation.datasets.algebra import axes, mix, zipped
from validation.datasets.shapes import IMAGE_SHAPES, TENSOR_SHAPES
from validation.datasets.standard import BORDERS, images
from validation.errors import BuildError, DeviceError, InvalidArgument, UsageError, require
from validation.implementation import implementation
from validation.operator import Invalid, operator
from validation.params import Choice, Flag, Integer, ListOf, Quant, Real, Record
from validation.rules import Accepted, Between, Exact, Identical, Listed, Row
from validation.tensor import DATA_DEPENDENT, Quantization, SimpleTensor, TensorInfo, ValidRegion
from validation.ulps import Ulps
from validation.window import (
    BorderSize,
    Steps,
    Window,
    calculate_max_enlarged_window,
    calculate_max_window,
    calculate_max_window_horizontal,
    split_window,
)

__all__ = [
    "BORDERS", "DATA_DEPENDENT", "IMAGE_SHAPES", "TENSOR_SHAPES", "Accepted", "Between", "BorderSize",
    "BuildError", "Call", "CheckFailed", "Choice", "Configured", "DeviceError", "Exact", "Flag", "Identical",
    "Input", "Integer", "Invalid", "InvalidArgument", "ListOf", "Listed", "Quant", "Quantization", "Real",
    "Record", "Row", "SimpleTensor", "Status", "Steps", "TensorInfo", "Ulps", "UsageError", "ValidRegion",
    "Window", "axes", "built_in", "calculate_max_enlarged_window", "calculate_max_window",
    "calculate_max_window_horizontal", "check", "compute", "configure", "images", "implementation", "load",
    "mix", "operator", "operators", "read_results", "require", "split_window",
    "suite", "to_device", "to_host", "validate", "zipped",
]  # fmt: skip
