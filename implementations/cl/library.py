"""From source files to built programs, each built once."""

import contextlib
import hashlib
import os
import re
import shlex
import threading
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path

import pyopencl as cl

from implementations.cl.device import Device, is_cpu
from implementations.cl.pocl import POCL
from implementations.cl.program import Profile, Program
from validation.cache import cache_folder
from validation.errors import BuildError, UsageError
from validation.implementation import Implementation

MAX_SOURCE_BYTES = 16 << 20
MAX_PROGRAMS_HELD = 1024

# Comments are matched too, so that an #include inside one is passed over.
INCLUDE = re.compile(r'//[^\n]*|/\*.*?\*/|^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE | re.DOTALL)


def _read(path: Path, wanted_by: str) -> str:
    try:
        if path.stat().st_size > MAX_SOURCE_BYTES:
            raise UsageError(
                f"{path} is larger than {MAX_SOURCE_BYTES >> 20} MiB, the limit for OpenCL source"
            )
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot read {path}, {wanted_by}: {error.strerror}") from None


def _line_directive(number: int, path: Path) -> str:
    name = path.as_posix().replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'#line {number} "{name}"\n'


def _expand(text: str, path: Path, folders: Sequence[Path], seen: set[Path]) -> str:
    def replace(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        line = text.count("\n", 0, match.start()) + 1
        places = [folder / match[1] for folder in (path.parent, *folders)]
        included = next((place for place in places if place.exists()), places[0]).resolve()
        if included in seen:
            return ""
        seen.add(included)
        body = _read(included, f"included at {path}:{line}")
        return f"{_expand(body, included, folders, seen)}\n{_line_directive(line, path)}"

    return _line_directive(1, path) + INCLUDE.sub(replace, text)


def _include_folders(implementation: Implementation) -> list[Path]:
    options = () if callable(implementation.options) else implementation.options
    words = shlex.split(options) if isinstance(options, str) else list(options)
    named = [
        word[2:] or after for word, after in zip(words, [*words[1:], ""], strict=False) if word[:2] == "-I"
    ]
    return [implementation.folder / name.strip() for name in named]


def load_source(implementation: Implementation) -> str:
    """The kernel's text with each quoted #include expanded once, and #line directives that name the files.

    An include is looked for beside the file that names it, then in the `-I` folders of fixed `options`.
    """
    source = implementation.source
    if source is None:
        raise UsageError(f"{implementation.name} has no OpenCL source")
    if callable(source):
        path, text = implementation.folder / f"<source of {implementation.name}>", source()
        if not isinstance(text, str):
            raise UsageError(f"the source of {implementation.name} returned {type(text).__name__}, not text")
    else:
        path = (implementation.folder / source).resolve()
        text = _read(path, f"the source of {implementation.name}")
    return _expand(text.removeprefix("\ufeff"), path, _include_folders(implementation), {path})


def locate_in_files(log: str, text: str) -> str:
    """NVIDIA's compiler ignores #line directives in its log, and says `<kernel>:LINE:`."""
    lines = text.split("\n")

    def replace(match: re.Match[str]) -> str:
        for distance, line in enumerate(reversed(lines[: int(match[1]) - 1])):
            if directive := re.fullmatch(r'#line (\d+) "(.*)"', line):
                return f"{directive[2]}:{int(directive[1]) + distance}:"
        return match[0]

    return re.sub(r"<kernel>:(\d+):", replace, log)


def device_macros(device: Device) -> list[str]:
    handle = device.handle
    # Kernels may use the inline PTX of compute capability 7.5: packed dot products and saturation.
    nvidia = device.platform == "NVIDIA CUDA"
    capability = 10 * handle.compute_capability_major_nv + handle.compute_capability_minor_nv if nvidia else 0
    return [f"-DKV_CPU={is_cpu(handle):d}", f"-DKV_PTX={capability if capability >= 75 else 0}"]


class Library:
    """The programs of one device, cached in memory and on disk by source, options and device."""

    def __init__(self, context: cl.Context, device: Device) -> None:
        self.profiles: list[Profile] = []
        self._context, self._device = context, device
        # Oclgrind misreads optimised code: it computes `v > 2 ? v + 1 : v` on vectors as v + 255.
        self._options = device_macros(device) + ["-cl-opt-disable", "-DKV_SIMULATED"] * (
            device.kind == "simulator"
        )
        self._programs: OrderedDict[tuple[str, str], Program] = OrderedDict()
        self._lock = threading.Lock()
        # PoCL keeps its own cache (see pocl.py), and a simulator has no code worth keeping.
        self._keeps_binaries = device.platform != POCL and device.kind != "simulator"

    def build(self, text: str, options: Sequence[str] = ()) -> Program:
        key = text, " ".join([*self._options, *options])
        with self._lock:
            if key not in self._programs:
                build = self._load_or_compile if self._keeps_binaries else self._compile
                self._programs[key] = Program(build(*key), self.profiles)
                if len(self._programs) > MAX_PROGRAMS_HELD:
                    self._programs.popitem(last=False)
            self._programs.move_to_end(key)
            return self._programs[key]

    # pyopencl's public Program.build would add a second cache, and leave failed sources in /tmp.
    def _compile(self, text: str, options: str) -> cl._cl._Program:
        program = cl._cl._Program(self._context, text)
        try:
            program._build(options.encode())
        except cl.Error as error:
            log = program.get_build_info(self._device.handle, cl.program_build_info.LOG).strip()
            log = locate_in_files(log, text)
            raise BuildError(
                f"the build failed on {self._device.name} ({options}):\n{log or error}"
            ) from None
        return program

    def _load_or_compile(self, text: str, options: str) -> cl._cl._Program:
        name = hashlib.sha256("\0".join([self._device.fingerprint, options, text]).encode()).hexdigest()
        path = cache_folder("cl-programs") / name
        with contextlib.suppress(OSError, cl.Error):
            stored = path.read_bytes()
            checksum, binary = stored[:32], stored[32:]
            if hashlib.sha256(binary).digest() == checksum:
                program = cl._cl._Program(self._context, [self._device.handle], [binary])
                program._build(options.encode())
                return program
        program = self._compile(text, options)
        (binary,) = program.get_info(cl.program_info.BINARIES)
        with contextlib.suppress(OSError):
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(hashlib.sha256(binary).digest() + binary)
            draft.replace(path)
        return program
