"""Writes a run's folder: results as they arrive, reproducers, and at the end the report."""

import fcntl
import json
import platform
import re
import time
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from kernelvet.engine.checker import Record
from kernelvet.engine.options import Options
from reports.outcome import Outcome
from reports.ownership import is_ours, require_replaceable
from validation.errors import UsageError
from validation.records import FORMAT, RESULTS_FILE

REPORT_FILE = "index.html"
PACKAGES = ("kernelvet", "numpy", "scipy", "numba", "pyopencl")


def run_record(command: str, options: Options, **more: Any) -> Record:
    installed = {name: each.version for name in PACKAGES for each in metadata.distributions(name=name)}
    return {
        "kind": "run",
        "format": FORMAT,
        "command": command,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "mode": options.mode,
        "seed": options.seed,
        "tolerances": Path(options.tolerances).name,
        "versions": {"python": platform.python_version(), **installed},
        **more,
    }


class Recorder:
    """Without a folder it only keeps the outcome, and with `keep` the records."""

    def __init__(self, folder: Path | None, header: Record, keep: bool = False) -> None:
        self.folder, self.outcome = folder, Outcome()
        self.started = time.monotonic()
        self.kept: list[Record] = []
        self._keep = keep
        self._notes: set[str] = set()
        if folder:
            self._claim(folder)
        self.add(header)

    def _claim(self, folder: Path) -> None:
        results = folder / RESULTS_FILE
        try:
            folder.mkdir(parents=True, exist_ok=True)
            require_replaceable(results)
            require_replaceable(folder / REPORT_FILE)
            self._file = results.open("ab", buffering=0)
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._file.truncate(0)
            # An old page must not outlive a run that is killed.
            for stale in filter(is_ours, [folder / REPORT_FILE, *folder.glob("reproduce_*.py")]):
                if stale.stat().st_size:
                    stale.unlink()
        except BlockingIOError:
            raise UsageError(f"another run is writing to {folder}; choose another --out") from None
        except OSError as error:
            raise UsageError(f"cannot write to {folder}: {error.strerror}") from None

    def add(self, record: Record) -> None:
        """Raises UsageError if the disk is full; the lines before it stay whole."""
        if self.folder:
            try:
                self._write(self.folder, record)
            except OSError as error:
                folder, self.folder = self.folder, None  # Nothing may follow a line that was cut short.
                raise UsageError(f"cannot write to {folder}: {error.strerror}") from None
        self.outcome.add(record)
        if self._keep:
            self.kept.append(record)

    def _write(self, folder: Path, record: Record) -> None:
        line = memoryview(json.dumps(record, allow_nan=False).encode() + b"\n")
        while line:
            line = line[self._file.write(line) :]
        if script := record.get("failure", {}).get("script"):
            stem = re.sub(r"\W+", "_", f"{record['implementation']} {record['failure']['cause']}")[:80]
            paths = (folder / f"reproduce_{stem}{f'_{n}' * (n > 1)}.py" for n in range(1, 10**6))
            next(path for path in paths if not path.exists()).write_text(script, encoding="utf-8")

    def note(self, record: Record | None) -> None:
        if record and (key := json.dumps(record)) not in self._notes:
            self._notes.add(key)
            self.add(record)

    def finish(self, planned: int) -> Path | None:
        """Close the results, and return the report's path."""
        self.add({"kind": "end", "planned": planned, "seconds": round(time.monotonic() - self.started, 2)})
        if self.folder is None:
            return None
        from reports.html import write_report

        with self._file:
            write_report([self.folder], self.folder / REPORT_FILE)
        return self.folder / REPORT_FILE
