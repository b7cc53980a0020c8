"""The one door through which every kernel enters, built in or not."""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from validation.call import Call
from validation.errors import UsageError, require, unknown
from validation.origin import Origin, declare
from validation.params import Choice, Integer, ListOf, Real
from validation.signature import names

Run = Callable[..., Any]
"""A prepared kernel: `run(*inputs, *fixed_outputs)`. It returns the data-dependent outputs, if any."""

Settings = Mapping[str, Sequence[Any]]

ARRAY_KINDS = ("numpy", "opencl", "torch")
_CHECKED = {
    "align": Choice(*(2**power for power in range(13))),
    "timeout": Real(positive=True),
    "shapes": ListOf(ListOf(Integer(1))),
}


@dataclass(frozen=True, eq=False)
class Implementation:
    """A kernel and its contract. `implementation` documents the fields."""

    operator: str
    function: Callable[..., Any]
    name: str
    folder: Path
    arrays: str
    backend: str | None = None
    dtypes: Sequence[str] | None = None
    only: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    where: Callable[[Call], object] | None = None
    shapes: Sequence[Sequence[int]] | None = None
    source: str | Path | Callable[[], str] | None = None
    options: str | Sequence[str] | Callable[[Call], str | Sequence[str]] = ()
    host_inputs: Sequence[str] = ()
    contiguous: bool = False
    align: int = 1
    offsets: bool = False
    in_place: bool = False
    settings: Settings | Callable[[Any], Settings] = field(default_factory=dict)
    plan: bool = False
    timeout: float | None = None
    origin: Origin | None = None

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    @property
    def writes_out(self) -> bool:
        return self.plan or "out" in self.parameters

    def takes(self, parameter: str, input_count: int) -> bool:
        """Whether the function receives this parameter. An input that shares its name does not count."""
        positional = input_count + (2 if self.arrays == "opencl" else 0)
        leading = [name for name, each in self.parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
        return self.plan or (names(self.function, parameter) and parameter not in leading[:positional])

    def build_options(self, call: Call) -> list[str]:
        options = self.options(call) if callable(self.options) else self.options
        # Compilers count their warnings on stderr, and a user can do nothing about those of a backend.
        quiet = ["-w"] if self.backend else []
        return [*(options.split() if isinstance(options, str) else options), *quiet]

    def launch_settings(self, device: Any = None) -> list[dict[str, Any]]:
        """Every combination of the declared settings; the first is the default."""
        settings = self.settings(device) if callable(self.settings) else self.settings
        return [dict(zip(settings, values, strict=True)) for values in itertools.product(*settings.values())]

    def prepare(self, call: Call, settings: Mapping[str, Any], *leading: Any) -> Run:
        """The kernel bound to one call. `leading` is the program and the queue of an OpenCL kernel.

        Unless `writes_out`, the result takes only the inputs and returns every output.
        """
        if self.plan:
            return self.function(*leading, call, **settings)
        count = len(call.inputs)
        keywords = {name: value for name, value in call.params.items() if self.takes(name, count)}
        keywords |= settings

        def run(*tensors: Any) -> Any:
            outputs = tensors[count:]
            out = {"out": outputs[0] if len(outputs) == 1 else outputs} if self.writes_out else {}
            return self.function(*leading, *tensors[:count], **keywords, **out)

        return run


def implementation[Function: Callable[..., Any]](
    operator: str, **contract: Any
) -> Callable[[Function], Function]:
    """Declare a function as a kernel of `operator`. The function itself is returned unchanged.

    It takes the operator's inputs in order, then the parameters that it names. With an `out`
    parameter it writes there; otherwise it returns its result.

    Keywords:
        name: its name in reports; by default the function's.
        dtypes: the data types of the first input that it handles.
        only: the parameter values that it handles, as `{"function": ["relu"]}`.
        where: a test of the case, as `lambda case: case.src.shape[-1] % 16 == 0`.
        shapes: the only shapes to try, for a kernel of fixed size.
        contiguous: it needs rows without padding.
        align: it needs tensors and rows that start at a multiple of so many bytes.
        in_place: `out` may be its first input.
        settings: launch settings to try, as `{"threads": [1, 4]}`, passed as keywords. For an OpenCL
            kernel it may be a function of the pyopencl device.
        source: an OpenCL file, relative to the declaring file, or a function that returns the text.
            The kernel then takes `program, queue` first, and pyopencl Arrays.
        options: OpenCL build options, or a function of the case that returns them.
        offsets: the OpenCL kernel honours `Array.offset`.
        host_inputs: inputs that an OpenCL kernel takes as NumPy arrays, such as a small matrix.
        arrays: "torch" for tensors on the GPU.
        plan: the function takes the case in place of tensors and parameters, does its planning once,
            and returns `run(*inputs, *outputs)`.
        timeout: the seconds that one call may take, compilation included.
        backend: the name by which `compute` finds it.
    """
    known = Implementation.__dataclass_fields__.keys() - {"operator", "function", "folder", "origin"}
    for keyword in contract.keys() - known:
        raise UsageError(unknown("keyword of implementation()", keyword, sorted(known)))
    if not isinstance(operator, str):
        raise UsageError('implementation() takes the name of an operator: @kv.implementation("activation")')
    arrays = contract.setdefault("arrays", "opencl" if contract.get("source") else "numpy")
    if arrays not in ARRAY_KINDS:
        raise UsageError(unknown("kind of arrays", arrays, ARRAY_KINDS))

    for keyword in contract.keys() & _CHECKED.keys():
        if contract[keyword] is not None:
            _CHECKED[keyword].parse(keyword, contract[keyword])
    settings = contract.get("settings", {})
    listed = isinstance(settings, Mapping) and all(
        isinstance(x, list | tuple | range) and x for x in settings.values()
    )
    require(
        listed or callable(settings), 'settings must list the values of each name, as {"threads": [1, 4]}'
    )
    require(isinstance(contract.get("only", {}), Mapping), 'only must be a dict, as {"function": ["relu"]}')

    def register(function: Function) -> Function:
        # A Numba dispatcher keeps the Python function, and so the declaring file, in __wrapped__.
        code = getattr(inspect.unwrap(function), "__code__", None)
        name = contract.get("backend") or getattr(function, "__name__", "kernel")
        fields = {"name": name, "folder": Path(code.co_filename if code else "").resolve().parent, **contract}
        DECLARED.append(declare(lambda origin: Implementation(operator, function, origin=origin, **fields)))
        return function

    return register


DECLARED: list[Implementation] = []
"""Every kernel declared in this process, in order."""
