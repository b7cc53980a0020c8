"""`list`, `devices` and `new`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def list_operators(
    names: Annotated[
        list[str] | None, Argument(metavar="[OPERATOR|FILE.py]...", help="Show their definitions.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Show every definition.")] = False,
) -> None:
    """List the operators, or show their definitions, parameters and tolerances."""
    from kernelvet import manual
    from kernelvet.loading import declared_in
    from validation.catalogue import find_operator, operators
    from validation.operator import Operator

    for name in names or []:
        declared = declared_in(name) if name.endswith(".py") else [find_operator(name)]
        for each in declared:
            print(
                manual.entry(each)
                if isinstance(each, Operator)
                else f"{each.name}: a kernel of {each.operator}"
            )
    if everything:
        print(manual.whole_manual(), end="")
    elif not names:
        for operator in operators().values():
            print(f"{manual.signature(operator):<68} {' '.join(operator.data_types)}")


def devices() -> None:
    """Show the devices, and whether a kernel builds and runs on each."""
    from implementations.cl.device import choose_device, list_devices
    from implementations.cpu.threads import get_threads

    print(f"cpu backend: {get_threads()} threads\ncl backend:")
    for each in list_devices():
        driver = f"{each.kind}; {each.platform} {each.driver}"
        print(f"  {each.index}: {each.name} ({driver}): {each.problem or 'works'}")
    print(f"  used unless --device says otherwise: {choose_device().index}")


def new(
    kind: Annotated[str, Argument(help="kernel (in Python), opencl or operator.")],
    name: Annotated[str, Argument(help="For kernel, the operator that it computes; otherwise any name.")],
    out: Annotated[Path, Option(metavar="DIR")] = Path(),
) -> None:
    """Write a working start for a kernel check or for an operator of your own."""
    import shlex

    from kernelvet.starters import write_starter

    paths = write_starter(kind, name, out)
    print(f"wrote {' and '.join(map(str, paths))}\nnext: kernelvet check {shlex.quote(str(paths[0]))}")
