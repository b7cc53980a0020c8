"""The rule for floats, and for quantized results that come from a float formula."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from validation.call import Call
from validation.reference.quantization import quantize
from validation.rules import Deviations, Rule, pick, steps_towards
from validation.tensor import Array
from validation.truth import SMALLEST_NORMAL, Truth

OPENCL_ULPS: dict[str, tuple[float, float]] = {
    "add": (0.5, 0.5),
    "multiply": (0.5, 0.5),
    "divide": (2.5, 1),
    "sqrt": (3, 1),
    "rsqrt": (2, 1),
    "exp": (3, 2),
    "expm1": (3, 2),
    "log": (3, 2),
    "log1p": (2, 2),
    "sin": (4, 2),
    "tanh": (5, 2),
    "erf": (16, 4),
    "pow": (16, 4),
}
"""What the OpenCL C specification allows each operation, in float and in half."""


class Precision(NamedTuple):
    """The arithmetic that a kernel may use."""

    eps: float
    """One ULP of 1. A rounding moves a value by at most half of this, relative to its size."""
    underflow: float
    """An intermediate below `smallest_normal` may be off by so much."""
    smallest_normal: float


FLOAT = Precision(2.0**-23, SMALLEST_NORMAL, SMALLEST_NORMAL)
HALF = Precision(2.0**-10, 2.0**-24, 2.0**-14)

Slack = Callable[[Truth, Precision], Any]


def ulp(values: Array, dtype: Any) -> Array:
    """The spacing of `dtype` at each of these float64 values."""
    limits = np.finfo(dtype)
    inside = np.clip(np.abs(values), float(limits.smallest_normal), float(limits.max))
    power_of_two = (inside.view(np.int64) & np.int64(0x7FF << 52)).view(np.float64)
    return power_of_two * float(limits.eps)


@dataclass(frozen=True)
class Ulps(Rule):
    """Within `count` float32 ULPs of the exact result, plus what `slack` derives for each element.

    `slack(truth, precision)` is an absolute error, for formulas that are ill-conditioned. A float16
    result may be off by a further `half` of its own ULPs, which by default is its one rounding; with
    `half_arithmetic`, the slack too is that of half precision. Only a user's table sets `absolute`.
    """

    count: float
    slack: Slack | None = None
    _: KW_ONLY
    half: float = 0.5
    half_arithmetic: bool = False
    absolute: float = 0.0

    @classmethod
    def of(cls, *operations: str, slack: Slack | None = None) -> Self:
        """The limit of a formula that applies these OpenCL operations in turn.

        All but the last count twice: an intermediate's ULP can be twice the result's, relative to size.
        """
        *earlier, last = (np.array(OPENCL_ULPS[name]) for name in operations)
        count, half = map(float, last + 2 * sum(earlier))
        return cls(count, slack, half=half, half_arithmetic=True)

    def measure(self, truth: Truth, output: str, at: Array, actual: Array) -> Deviations:
        if actual.dtype.kind != "f":
            return super().measure(truth, output, at, actual)
        error, limit = self._in_ulps(truth, output, at, actual)
        wrong = np.flatnonzero(~(error <= limit))
        if wrong.size and truth.flushed:
            retry = self._in_ulps(truth.flushed, output, at[wrong], actual[wrong])
            error[wrong[retry[0] <= retry[1]]] = 0
        return Deviations(at, error, limit, "ULP")

    def _allowance(self, truth: Truth, output: str, at: Array, exact: Array) -> Array:
        """The absolute error that each element may have before it is stored."""
        allowance = self.count * ulp(exact, np.float32) + self.absolute
        if self.slack:
            info = truth.call.outputs[output]
            precision = HALF if self.half_arithmetic and info.dtype == np.float16 else FLOAT
            slack = pick(self.slack(truth, precision), truth.exact[output].shape, at)
            allowance += np.where(np.isfinite(slack), slack, 0)
        return allowance

    def _in_ulps(self, truth: Truth, output: str, at: Array, actual: Array) -> tuple[Array, Array]:
        exact = truth.exact[output].reshape(-1)[at].astype(np.float64, copy=False)
        got, spacing = actual.astype(np.float64), ulp(exact, actual.dtype)
        allowance = self._allowance(truth, output, at, exact)
        error, limit = np.abs(got - exact) / spacing, allowance / spacing
        if actual.dtype == np.float16:
            limit += self.half
        else:
            # A subnormal result may be flushed to zero, so nothing nearer than zero is wrong either.
            flushable = np.abs(exact) - allowance < SMALLEST_NORMAL
            beyond = (error > limit) & (np.abs(got - exact) <= np.abs(exact))
            error[flushable & ((got == 0) | beyond)] = 0

        odd = np.flatnonzero(~np.isfinite(error))
        if odd.size:
            got, exact = got[odd], exact[odd]
            # An infinity stands for every value from the point where rounding overflows.
            largest = np.float64(np.finfo(actual.dtype).max)
            overflow = largest + ulp(np.array([largest]), actual.dtype) / 2
            shortfall = np.maximum(overflow - np.abs(exact), 0) / spacing[odd]
            overflowed = np.isinf(got) & (got * exact > 0)
            error[odd] = np.where(overflowed, shortfall, np.where(np.isnan(got) & np.isnan(exact), 0, np.inf))
            limit[odd] = np.where(np.isfinite(exact), limit[odd], 0)
        return error, limit

    def allowed_steps(self, truth: Truth, output: str, at: Array, actual: Array) -> Any:
        quantization = truth.call.outputs[output].quantization
        if quantization is None or truth.exact[output].dtype.kind != "f":
            return 0
        exact = truth.exact[output].reshape(-1)[at]
        # Quantizing is itself a float32 divide and add.
        stored = 3 * np.abs(exact) + abs(quantization.offset) * np.array(quantization.scale)
        allowance = np.nan_to_num(self._allowance(truth, output, at, exact) + FLOAT.eps * stored, posinf=0)
        low, high = (quantize(exact + side * allowance, quantization, actual.dtype) for side in (-1, 1))
        return steps_towards(actual, truth.expected[output].reshape(-1)[at], low, high)

    def __str__(self) -> str:
        half = f" (float16: {self.half:g})" if self.half_arithmetic else ""
        return f"{self.count:g} ULP{half}{' + a bound derived for each element' * bool(self.slack)}"

    def describe(self, call: Call, output: str) -> str:
        info = call.outputs[output]
        text = f"{self.half if info.dtype == np.float16 else self.count:g} ULP"
        text += " + a bound derived for each element" if self.slack else ""
        text += f" + {self.absolute:g}" if self.absolute else ""
        if info.dtype.kind == "f":
            return text
        return f"what {text} can round to" + (f", or within {self.steps}" if self.steps else "")
