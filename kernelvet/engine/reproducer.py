"""A command and a script that repeat one failure."""

import shlex
from pathlib import Path
from typing import Any

from kernelvet.backends import BUILT_IN
from kernelvet.engine.options import Options
from reports.ownership import SIGNATURES
from validation.case import Case
from validation.implementation import Implementation
from validation.tolerances import PROFILES


def _settings(case: Case, options: Options) -> dict[str, Any]:
    """The options that differ from their defaults and bear on this case."""
    tolerances = (
        options.tolerances if options.tolerances in PROFILES else str(Path(options.tolerances).resolve())
    )
    picture = case.choices.get("fill")
    settings = {
        "case": case.id,
        "seed": options.seed,
        "device": options.device,
        "tolerances": tolerances,
        "timeout": options.timeout,
        "sanitize": options.sanitize,
        "images": [str(picture.resolve())] if isinstance(picture, Path) else (),
    }
    return {name: value for name, value in settings.items() if value != getattr(Options, name)}


def _files(kernel: Implementation, case: Case) -> list[str]:
    """The user's files that declare the operator and the kernel."""
    origins = [each for each in (case.operator.origin, kernel.origin) if each]
    return list(dict.fromkeys(each.file for each in origins if not each.module.startswith("validation.")))


def _from_here(file: str) -> str:
    return f"./{Path(file).relative_to(Path.cwd())}" if Path(file).is_relative_to(Path.cwd()) else file


def command(kernel: Implementation, case: Case, options: Options) -> str:
    settings = _settings(case, options)
    if kernel.backend in BUILT_IN:
        words = ["run", kernel.operator, "--backend", kernel.name]
    elif kernel.origin:
        words = ["check", *map(_from_here, _files(kernel, case)), "--kernel", kernel.name]
    else:
        return (
            f"kv.check({kernel.name}, {', '.join(f'{name}={value!r}' for name, value in settings.items())})"
        )
    for name, value in settings.items():
        words += (
            ["--image", *value] if name == "images" else [f"--{name}", *[str(value)] * (value is not True)]
        )
    return shlex.join(["kernelvet", *words])


def script(kernel: Implementation, case: Case, options: Options) -> str | None:
    if kernel.backend in BUILT_IN:
        finding = [f"kernel = kv.built_in({kernel.operator!r}, {kernel.backend!r})"]
    elif kernel.origin:
        *operators, file = _files(kernel, case)
        finding = [
            *(f"kv.load({each!r})" for each in operators),
            f"kernel = kv.load({file!r})[{kernel.name!r}]",
        ]
    else:
        return None
    settings = [f"    {name}={value!r}," for name, value in _settings(case, options).items()]
    lines = [
        f"# {case.call}",
        "import kernelvet as kv\n",
        *finding,
        "kv.check(\n    kernel,",
        *settings,
        "    isolate=True,  # False runs the kernel in this process, for a debugger.\n)\n",
    ]
    return SIGNATURES[".py"].decode() + "\n".join(lines)
