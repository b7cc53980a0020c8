"""A persistent child process in which kernels run, so that a crash or a hang is one verdict."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cloudpickle

from kernelvet.engine.memory import Host, place_for
from kernelvet.packages import ROOT
from validation.errors import BuildError, DeviceError, UsageError
from validation.implementation import Implementation
from validation.origin import Origin

STARTUP_SECONDS = 300.0
"""For importing the kernel's file and finding its device."""

CHILD_OF = "KERNELVET_CHILD_OF"
"""In a child's environment: its parent's process id."""

LOG_SHOWN = 4000


@dataclass(frozen=True)
class Bench:
    """What a task in the child works with."""

    kernel: Implementation
    place: Host
    begin: Callable[[int], None]
    """Announces a step, which then has the whole deadline."""


class Mishap(Exception):
    """The kernel died, hung or raised, in the step that the task last announced."""

    def __init__(self, kind: str, cause: str, message: str, step: int = 0) -> None:
        super().__init__(kind, cause, message, step)
        self.kind, self.cause, self.message, self.step = kind, cause, message, step

    @property
    def status(self) -> str:
        return "crashed" if self.kind in ("died", "hung") else "failed"

    @classmethod
    def of(cls, error: BaseException, step: int) -> "Mishap":
        if isinstance(error, BuildError):
            return cls("build", "does not compile", str(error), step)
        # The engine's own frames would only hide the kernel's.
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [
            each
            for each in frames
            if not each.filename.startswith((f"{ROOT}/kernelvet/", f"{ROOT}/validation/"))
        ]
        lines = traceback.format_list(theirs[-6:]) + traceback.format_exception_only(error)
        return cls("raised", f"raises {type(error).__name__}", "".join(lines).rstrip(), step)


PASSED_ON = (DeviceError, UsageError, MemoryError)
"""Errors that are no verdict on the kernel."""


class InProcess:
    """Runs tasks here, for a debugger's sake."""

    def __init__(self, device: str | None) -> None:
        self.device = device

    def call[Result](
        self, kernel: Implementation, deadline: float, task: Callable[..., Result], *args: Any
    ) -> Result:
        return task(Bench(kernel, place_for(kernel.arrays, self.device), lambda step: None), *args)

    def output(self, most: int = LOG_SHOWN) -> str:
        return ""

    def stop(self) -> None:
        pass


class Sandbox(InProcess):
    def __init__(self, device: str | None, environment: dict[str, str] | None = None) -> None:
        super().__init__(device)
        self._environment, self._turn = environment or {}, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._log.close)

    def _start(self) -> None:
        inherited = {CHILD_OF: str(os.getpid()), "PYTHONPATH": os.pathsep.join([*_search_path(), str(ROOT)])}
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "kernelvet.engine.child", str(theirs.fileno())],
                stdin=subprocess.PIPE,  # The child ends when this closes, even if we are killed.
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=os.environ | inherited | self._environment,
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())
        self._sent: set[Implementation] = set()
        self._kill = weakref.finalize(self, _kill, self._process)

    def call[Result](
        self, kernel: Implementation, deadline: float, task: Callable[..., Result], *args: Any
    ) -> Result:
        """`task(bench, *args)` in the child. Each step that it announces may take `deadline` seconds."""
        with self._turn:
            return self._exchange(kernel, deadline, task, args)

    def _exchange[Result](
        self, kernel: Implementation, deadline: float, task: Callable[..., Result], args: Any
    ) -> Result:
        if self._process is None or self._process.poll() is not None:
            self._start()
        self._log.truncate(self._log.seek(0))
        address = None if kernel in self._sent else (_address(kernel), _search_path(), Path.cwd())
        step, allowed = 0, STARTUP_SECONDS
        try:
            self._connection.send((id(kernel), address, self.device, task, args))
            while self._connection.poll(allowed):
                kind, value = self._connection.recv()
                if kind == "step":
                    step, allowed = value, deadline
                    self._sent.add(kernel)
                elif kind == "result":
                    return value
                else:
                    raise value
        except (EOFError, ConnectionError):
            raise self._death(step) from None
        except KeyboardInterrupt:
            self.stop()
            raise
        self.stop()
        raise Mishap("hung", "hangs", f"no answer within {allowed:.3g} s (--timeout allows more)", step)

    def _death(self, step: int) -> Mishap:
        assert self._process
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        status = self._process.returncode or 0
        self.stop()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Mishap("died", "crashes", f"the process ended: {how}", step)

    def output(self, most: int = LOG_SHOWN) -> str:
        """What the child printed during the last task: its start, since the first message tells most."""
        self._log.seek(0)
        return self._log.read(most).decode(errors="replace").strip()

    def stop(self) -> None:
        if self._process:
            self._kill()
            self._connection.close()
            self._process = None


def _search_path() -> list[str]:
    return [str(Path(each).absolute()) for each in sys.path]


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def _address(kernel: Implementation) -> Origin | bytes:
    if kernel.origin:
        return kernel.origin
    try:
        return cloudpickle.dumps(
            Implementation(**{key: getattr(kernel, key) for key in kernel.__dataclass_fields__})
        )
    except Exception as error:
        raise UsageError(
            f"{kernel.name} cannot be sent to another process ({error}); "
            "declare it at the top level of a module"
        ) from None
