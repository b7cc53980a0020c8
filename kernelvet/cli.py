"""The `kernelvet` command."""

import sys
import traceback
from typing import Any

import typer

from kernelvet.commands import bench, catalogue, checking, deeper, reporting, vectors
from validation.errors import BuildError, DeviceError, UsageError

_PLAIN: dict[str, Any] = {
    "no_args_is_help": True,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
}

app = typer.Typer(
    description="Tells you whether a compute kernel is right, where it is wrong, "
    "how accurate it is and how fast.",
    epilog="Exit status: 0 all passed, 1 a kernel failed, 2 wrong usage or nothing could be checked.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    **_PLAIN,
)
app.command()(checking.run)
app.command()(checking.check)
app.command()(bench.bench)
app.command()(deeper.sweep)
app.command()(deeper.mutate)
app.command()(reporting.report)
app.command()(reporting.compare)

app.command("list")(catalogue.list_operators)
app.command()(catalogue.devices)
app.command()(catalogue.new)

vectors_app = typer.Typer(description="Check or export test vectors.", **_PLAIN)
vectors_app.command()(vectors.check)
vectors_app.command()(vectors.export)
app.add_typer(vectors_app, name="vectors")


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="kernelvet")
    except (UsageError, DeviceError, BuildError, OSError) as error:
        sys.exit(_refuse(str(error)))
    except Exception as error:
        from kernelvet.loading import users_mistake

        # Status 1 is kept for kernels that fail, even when the fault is ours.
        sys.exit(_refuse(users_mistake(error) or f"internal error\n{traceback.format_exc()}"))


def _refuse(message: str) -> int:
    print(f"kernelvet: {message}", file=sys.stderr)
    return 2
