"""The settings of a run, as the command line, pytest and `check` all hand them to the engine."""

from collections.abc import Sequence
from dataclasses import dataclass

from validation.errors import UsageError, unknown

ROUNDS = {"precommit": 1, "nightly": 4}
"""How many times each tier deals its sampled datasets."""


@dataclass(frozen=True)
class Options:
    mode: str = "precommit"
    seed: int = 0
    device: str | None = None
    tolerances: str = "strict"
    """A profile's name or a table's path."""
    images: Sequence[str] = ()
    case: str | None = None
    """The id of the one case to run."""
    timeout: float | None = None
    sanitize: bool = False
    isolate: bool = True
    """Without it a kernel runs in this process, where a debugger can follow it and a crash is fatal."""

    def __post_init__(self) -> None:
        if self.mode not in ROUNDS:
            raise UsageError(unknown("mode", self.mode, ROUNDS))
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError(f"the timeout must be above 0 seconds, not {self.timeout}")
