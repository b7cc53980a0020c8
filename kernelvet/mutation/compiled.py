"""What the device's compiler makes of a source: which lines it uses, and whether two sources are the same."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator, Sequence

import llvmlite.binding as llvm
import pyopencl as cl

from implementations.cl.library import device_macros
from implementations.cl.scheduler import Scheduler


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Both LLVMs write their remarks straight to standard error."""
    original, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(nowhere)


def _optimize(module: llvm.ModuleRef) -> None:
    """PoCL leaves much of this until a kernel's launch."""
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)


@_quietly()
def compiled(scheduler: Scheduler, text: str, options: Sequence[str]) -> bytes | None:
    """The optimized code, without linking, or None if the text does not compile."""
    # PoCL would serve this unlinked code from its cache to a real build of the same text.
    program = cl._cl._Program(scheduler.context, f"{text}\ntypedef int kernelvet_never_linked;\n")
    try:
        program.compile(" ".join([*device_macros(scheduler.record), *options]).encode(), None, [])
    except cl.Error:
        return None
    binary = bytes(program.get_info(cl.program_info.BINARIES)[0])
    # PoCL wraps LLVM bitcode, which names a temporary file and so never repeats. NVIDIA's PTX does repeat.
    if header := re.search(rb"/program\.bc(....)", binary, re.DOTALL):
        bitcode = binary[header.end() : header.end() + int.from_bytes(header[1], "little")]
        try:
            module = llvm.parse_bitcode(bitcode)
            if "-cl-opt-disable" not in options:
                _optimize(module)
            code = re.sub(r"(?m)^(source_filename|; ModuleID).*", "", str(module))
            # LLVM numbers the name of a type that it has met before in this process.
            return re.sub(r"(%(?:struct|union)\.\w+)(?:\.\d+)+", r"\1", code).encode()
        except RuntimeError:  # From a newer LLVM: no mutant is then shown to be equivalent.
            pass
    return binary


def used_lines(scheduler: Scheduler, text: str, options: Sequence[str]) -> set[int] | None:
    """The lines, counted from 0, that become code; None if the compiler does not tell."""
    # PoCL's cache sees only the preprocessed text, and would give the line numbers from before an edit.
    text += f"\ntypedef int kernelvet_{hashlib.sha256(text.encode()).hexdigest()};"
    code = compiled(scheduler, text, [*options, "-g", "-cl-opt-disable"]) or b""
    return {int(line) - 1 for line in re.findall(rb"!DILocation\(line: (\d+)", code)} or None
