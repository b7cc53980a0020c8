"""Errors that are the user's to fix. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class UsageError(ValueError):
    """A mistake in a command, a file or a declaration."""


class InvalidArgument(UsageError):
    """Inputs or parameters that an operator does not accept."""


class DeviceError(RuntimeError):
    """No device can do what was asked. The message says what to install or change."""


class BuildError(RuntimeError):
    """A kernel's source did not compile. The message holds the compiler's log."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InvalidArgument(message)


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """The message for a mistyped name, with the nearest known one."""
    names = [str(each) for each in known]
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; known: {', '.join(names) or 'none'}"
