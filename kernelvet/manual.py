"""An operator's entry in the manual, from its declaration: for `kernelvet list`, `help()` and the docs."""

from validation.case import Case
from validation.catalogue import operators
from validation.operator import Operator
from validation.params import REQUIRED, Param
from validation.rules import Row

INTRODUCTION = """# Operators

`kernelvet list --all` prints this page. `kernelvet list NAME` and `help(kv.operators.NAME)` print one entry.

- Arrays are in NumPy order, `[..., H, W]`. Sizes are `[height, width]`, points `(y, x)`, and padding
  `[top, bottom, left, right]`. Leading axes of an image are independent images.
- Inputs are positional (`[optional]`), parameters are keywords, and None asks for a default.
- Floats are defined in float64 and rounded once. Integer results are exact. `saturate` clamps to the
  output's type.
- `P` is the image extended by `border`: `constant` (with `border_value`) or `replicate`. Under `undefined`,
  pixels whose window leaves the image may hold anything, and are not compared.
- An integer tensor is quantized (`qu8`, `qs8`, `qs16`, `qu16`) when its `NAME_quant` is given, as
  `{"scale": s, "offset": o}`. Its value is `float32((q - o) * s)`. A real result `y` is stored as
  `saturate(round(float32(y) / s) + o)`, dividing in float32 with ties away from zero; NaN gives `o`.
- A fused `activation` is `{"function": ..., "a": ..., "b": ...}`, as in the operator of that name.
"""


def signature(operator: Operator) -> str:
    call = Case(operator, operator.precommit_cases.rows()[0]).call
    if callable(operator.inputs):
        return f"{operator.name}(inputs...) -> outputs..."
    inputs = ", ".join(
        name if required else f"[{name}]" for name, required in operator.input_names({}).items()
    )
    return f"{operator.name}({inputs}) -> {', '.join(call.outputs)}"


def _default(param: Param) -> str:
    if param.default is REQUIRED:
        return "required"
    return "depends on the call" if callable(param.default) else f"`{param.default!r}`"


def _applies_to(row: Row) -> str:
    values = {
        name: sorted(map(str, each)) if isinstance(each, set | frozenset) else [str(each)]
        for name, each in row.when.items()
    }
    return "; ".join(f"{name} {', '.join(each)}" for name, each in values.items())


def entry(operator: Operator) -> str:
    lines = [f"## {operator.name}", "", f"`{signature(operator)}` for {', '.join(operator.data_types)}", ""]
    lines += [operator.definition, ""]
    if operator.params:
        lines += ["| parameter | values | default |", "|---|---|---|"]
        lines += [f"| `{name}` | {each} | {_default(each)} |" for name, each in operator.params.items()] + [
            ""
        ]
    lines += ["| tolerance for | limit | reason |", "|---|---|---|"]
    for number, row in enumerate(operator.tolerance):
        cells = _applies_to(row) or ("the rest" if number else "all"), str(row.rule), row.reason
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def whole_manual() -> str:
    contents = ", ".join(f"[{name}](#{name})" for name in operators()) + "\n"
    return "\n".join([INTRODUCTION, contents, *map(entry, operators().values())])
