"""Which OpenCL devices exist, which of them work, and which one to use."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import pyopencl as cl

from implementations.cl.pocl import POCL, needs_linker, pocl_cache
from validation.cache import cache_folder
from validation.errors import DeviceError, unknown

PROBE_SECONDS = 120

INSTALL_ADVICE = """Install an OpenCL driver, then run `kernelvet devices`:
  a GPU          its maker's driver (Debian: nvidia-opencl-icd, intel-opencl-icd or mesa-opencl-icd)
  any processor  PoCL: `apt install pocl-opencl-icd` or `conda install -c conda-forge pocl`
A driver is found through its .icd file in /etc/OpenCL/vendors, or in the folder that OCL_ICD_VENDORS names.
The CPU backend needs no driver: `--backend cpu`."""

_opened_in: list[int] = []


@dataclass(frozen=True)
class Device:
    """`kind` is "gpu", "cpu" or "simulator". Reading `usable` or `problem` tries the device."""

    index: int
    name: str
    platform: str
    kind: str
    driver: str
    handle: cl.Device = field(repr=False)
    address: tuple[int, int] = field(repr=False)

    @property
    def fingerprint(self) -> str:
        """Equal for devices that can share compiled code and tuning choices."""
        return hashlib.sha256(f"{self.platform}\n{self.name}\n{self.driver}".encode()).hexdigest()[:16]

    @property
    def usable(self) -> bool:
        return self.problem is None

    @cached_property
    def problem(self) -> str | None:
        """Why a small kernel does not build and run here. Only success is remembered between runs."""
        if self.platform == POCL and needs_linker(self.driver) and not shutil.which("ld"):
            return "PoCL links its kernels with `ld`, which is not on the PATH: install binutils"
        passed = cache_folder("cl-probes") / self.fingerprint
        if passed.exists():
            return None
        problem = _probe(self.address)
        if problem is None:
            with contextlib.suppress(OSError):
                passed.touch()
        return problem


def _probe(address: tuple[int, int]) -> str | None:
    command = [sys.executable, "-P", str(Path(__file__).with_name("probe.py")), *map(str, address)]
    try:
        with pocl_cache():
            environment = os.environ | {"PYOPENCL_NO_CACHE": "1"}
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace", timeout=PROBE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"a test kernel did not finish in {PROBE_SECONDS} s"
    if done.returncode == 0:
        return None
    if "unknown target CPU" in done.stderr:
        return "this PoCL's compiler is older than the processor: install a newer PoCL"
    return " ".join(done.stderr.split())[-400:] or f"a test kernel ended with status {done.returncode}"


def refuse_after_fork() -> None:
    """A driver's threads do not survive a fork, so the child would wait for them for ever."""
    if _opened_in and _opened_in[0] != os.getpid():
        raise DeviceError(
            "OpenCL cannot be used in a process forked after its parent used it: "
            'start workers with multiprocessing.get_context("spawn")'
        )


def _kind(handle: cl.Device) -> str:
    if handle.platform.name == "Oclgrind":
        return "simulator"
    return "cpu" if handle.type & cl.device_type.CPU else "gpu"


def is_cpu(handle: cl.Device) -> bool:
    """Whether kernels take their CPU form here: few work-items, each looping over wide vectors.

    `KERNELVET_CL_GPU_FORM=1` gives a CPU device the GPU form, to test that without a GPU.
    """
    return _kind(handle) == "cpu" and os.environ.get("KERNELVET_CL_GPU_FORM") != "1"


@cache
def _discover() -> tuple[Device, ...]:
    _opened_in.append(os.getpid())
    # A loader may list one platform twice; equal cards within a platform differ in position.
    found: dict[tuple[str, str, int], tuple[cl.Device, tuple[int, int]]] = {}
    # pyopencl raises an error in place of an empty list.
    with pocl_cache(), contextlib.suppress(cl.Error):
        for number, platform in enumerate(cl.get_platforms()):
            with contextlib.suppress(cl.Error):
                for position, handle in enumerate(platform.get_devices()):
                    found.setdefault(
                        (platform.name, platform.version, position), (handle, (number, position))
                    )
    ranked = sorted(found.values(), key=lambda each: ("gpu", "cpu", "simulator").index(_kind(each[0])))
    return tuple(
        Device(index, it.name.strip(), it.platform.name, _kind(it), it.driver_version, it, address)
        for index, (it, address) in enumerate(ranked)
    )


def list_devices() -> list[Device]:
    """Every device once: GPUs, then CPUs, then simulators."""
    refuse_after_fork()
    return list(_discover())


def _matches(device: Device, wanted: str) -> bool:
    if wanted.isdecimal():
        return device.index == int(wanted)
    names = f"{device.name}\n{device.platform}\n{device.driver}\n{'pocl' * (device.platform == POCL)}"
    return wanted.lower() == device.kind or wanted.lower() in names.lower()


def choose_device(wanted: str | int | None = None) -> Device:
    """The first device that works, among those with this index, kind or part of a name.

    With no wish here or in `KERNELVET_DEVICE`, any but a simulator will do.
    """
    wanted = os.environ.get("KERNELVET_DEVICE", "") if wanted is None else str(wanted)
    devices = list_devices()
    candidates = [
        each for each in devices if (_matches(each, wanted) if wanted else each.kind != "simulator")
    ]
    for device in candidates:
        if device.usable:
            return device
    if wanted and devices and not candidates:
        message = unknown("OpenCL device", wanted, [f"{each.index}: {each.name}" for each in devices])
        if wanted.lower() in ("oclgrind", "simulator"):
            message += ". Oclgrind comes with kernelvet's extra `sanitize`, or `apt install oclgrind`"
        raise DeviceError(message)
    problems = [f"{each.name} does not work: {each.problem}" for each in candidates]
    raise DeviceError("\n".join([*(problems or ["No OpenCL device was found."]), INSTALL_ADVICE]))
