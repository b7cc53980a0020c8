"""The disk cache, on a copy of the backend that the tests may edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import implementations.cpu
import validation

SCRIPT = """
from implementations.cpu.compiler import COMPILED
from implementations.cpu.probe import probe
print(probe()(20), len(COMPILED))
"""
PROBE = """
from implementations.cpu.jit import kernel
from implementations.cpu.middle import step

@kernel
def probe():
    def run(x: int):
        return step(x)
    return run
"""
MIDDLE = "from implementations.cpu.inner import step\n"
INNER = "from implementations.cpu.simd import inline\nstep = inline(lambda x: x + {})\n"


class Install:
    def __init__(self, root):
        self.root, self.package = root, root / "implementations" / "cpu"
        ignore = shutil.ignore_patterns("kernels", "__pycache__")
        shutil.copytree(Path(implementations.cpu.__file__).parent, self.package, ignore=ignore)
        (root / "implementations" / "__init__.py").touch()
        for name, text in {"probe": PROBE, "middle": MIDDLE, "inner": INNER.format(1)}.items():
            (self.package / f"{name}.py").write_text(text)

    def start(self, cache="cache", script=SCRIPT):
        paths = {
            "KERNELVET_CACHE": str(self.root / cache),
            "PYTHONPATH": str(Path(validation.__file__).parents[1]),
        }
        command = [sys.executable, "-B", "-c", script]
        return subprocess.Popen(
            command, cwd=self.root, env=os.environ | paths, stdout=subprocess.PIPE, text=True
        )

    def run(self, **where):
        """The kernel's result, and the number of kernels compiled."""
        return finish(self.start(**where))


def finish(process):
    return tuple(map(int, process.communicate(timeout=300)[0].split()))


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_a_kernel_is_compiled_again_only_after_an_edit_to_what_it_imports(install):
    assert install.run() == (21, 1)
    with (install.package / "linear.py").open("a") as unrelated:
        unrelated.write("# An edit.\n")
    assert install.run() == (21, 0)
    (install.package / "inner.py").write_text(INNER.format(2))
    assert install.run() == (22, 1)


def test_an_edit_during_a_run_does_not_poison_the_cache(install):
    edit = f"open({str(install.package / 'inner.py')!r}, 'w').write({INNER.format(2)!r})"
    assert install.run(script=SCRIPT.replace("print", f"{edit}; print")) == (21, 1)
    assert install.run() == (22, 1)


def test_two_processes_share_the_cache_and_a_damaged_file_is_replaced(install):
    assert [finish(process)[0] for process in [install.start(), install.start()]] == [21, 21]
    [file] = (install.root / "cache" / "cpu").iterdir()
    damaged = bytearray(file.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    file.write_bytes(damaged)
    assert install.run() == (21, 1)
    assert install.run() == (21, 0)


def test_a_cache_folder_that_cannot_be_made_is_no_obstacle(install):
    (install.root / "file").touch()
    assert install.run(cache="file/cache") == (21, 1)


def test_importing_the_kernels_does_not_import_numba():
    script = """
import importlib, pkgutil, sys
from implementations.cpu import kernels
for module in pkgutil.iter_modules(kernels.__path__):
    importlib.import_module(f"{kernels.__name__}.{module.name}")
    assert "numba" not in sys.modules, module.name
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
