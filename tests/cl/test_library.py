import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from implementations.cl.device import list_devices
from implementations.cl.library import Library, load_source, locate_in_files
from implementations.cl.pocl import POCL
from implementations.cl.scheduler import get_scheduler
from implementations.cl.transfer import to_device, to_host
from validation.errors import BuildError, UsageError
from validation.implementation import Implementation

ADD = "kernel void add(global int *x, int n) { x[get_global_id(0)] += n * STEP; }"


def declared(folder, source, **contract):
    return Implementation("activation", print, "mine", folder, "opencl", source=source, **contract)


def added(program, n=1):
    values = to_device(np.zeros(2, np.int32))
    program.add(values.queue, (2,), (1,), values.data, np.int32(n))
    return to_host(values).tolist()


def test_includes_are_expanded_once_and_not_in_comments(tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/a.h").write_bytes('\ufeff// é\r\n#include "../k.cl"\r\nint marker;\r\n'.encode())
    (tmp_path / "k.cl").write_text('#include "a.h"\n#include "inc/a.h"\n/*\n#include "absent.h"\n*/')
    text = load_source(declared(tmp_path, "k.cl", options="-I inc"))
    assert text.count("marker") == 1
    assert "\ufeff" not in text


def test_a_missing_include_names_the_line_that_wants_it(tmp_path):
    (tmp_path / "k.cl").write_text('\n#include "absent.h"\n')
    with pytest.raises(UsageError, match=r"absent\.h.*k\.cl:2"):
        load_source(declared(tmp_path, "k.cl"))


def test_a_build_error_names_the_users_files_and_lines(tmp_path):
    (tmp_path / "my header.h").write_text("\n\nfirst_mistake x;")
    (tmp_path / "k.cl").write_text('\n#include "my header.h"\n\n\nsecond_mistake y;\n')
    text = load_source(declared(tmp_path, "k.cl"))
    with pytest.raises(BuildError, match=r"(?s)my header\.h:3:.*k\.cl:5:"):
        get_scheduler().library.build(text)
    nvidias_log = "<kernel>:6:1: error\n<kernel>:11:1: error"
    assert (
        locate_in_files(nvidias_log, text) == f"{tmp_path}/my header.h:3:1: error\n{tmp_path}/k.cl:5:1: error"
    )


def test_programs_are_cached_by_options():
    library = get_scheduler().library
    assert library.build(ADD, ["-DSTEP=2"]) is library.build(ADD, ["-DSTEP=2"])
    assert [added(library.build(ADD, [f"-DSTEP={step}"])) for step in (2, 3)] == [[2, 2], [3, 3]]


def test_binaries_are_reused_unless_damaged(tmp_path, monkeypatch):
    scheduler = get_scheduler()
    monkeypatch.setenv("KERNELVET_CACHE", str(tmp_path))
    compiled, compile_source = [], Library._compile
    monkeypatch.setattr(Library, "_compile", lambda *args: compiled.append(1) or compile_source(*args))

    def build():
        device = dataclasses.replace(scheduler.record, platform="one without a cache of its own")
        assert added(Library(scheduler.context, device).build(ADD, ["-DSTEP=5"])) == [5, 5]
        return len(compiled)

    assert [build(), build()] == [1, 1]
    (binary,) = (tmp_path / "cl-programs").iterdir()
    binary.write_bytes(binary.read_bytes()[:-9])
    assert [build(), build()] == [2, 2]


def test_pocl_survives_a_damaged_cache(tmp_path):
    if get_scheduler().record.platform != POCL:
        pytest.skip("the device is not PoCL")
    script = "import kernelvet as kv, numpy as np; print(kv.compute('elementwise_unary', np.int32([3]), function='neg', backend='cl'))"  # noqa: E501
    environment = os.environ | {
        "KERNELVET_CACHE": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    environment.pop("POCL_CACHE_DIR", None)

    def run():
        return subprocess.check_output(
            [sys.executable, "-c", script], env=environment, text=True, timeout=300
        )

    assert run() == "[-3]\n"
    files = [*tmp_path.rglob("*.so"), *tmp_path.rglob("*.bc")]
    assert files
    for path in files:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert run() == "[-3]\n"


def test_the_simulator_computes_vector_selections_rightly():
    if not any(each.kind == "simulator" for each in list_devices()):
        pytest.skip("Oclgrind is not installed")
    values = to_device(np.int32([5, 1, 5, 1]), "oclgrind")
    program = get_scheduler("oclgrind").library.build(
        "kernel void k(global int4 *v) { *v = *v > 2 ? *v + 1 : *v; }"
    )
    program.k(values.queue, (1,), (1,), values.data)
    assert to_host(values).tolist() == [6, 1, 6, 1]


def test_mistakes_in_a_launch_are_explained():
    program, values = get_scheduler().library.build(ADD, ["-DSTEP=2"]), to_device(np.zeros(2, np.int32))
    with pytest.raises(UsageError, match="did you mean 'add'"):
        program.ad  # noqa: B018
    with pytest.raises(TypeError, match="takes 2 arguments"):
        program.add(values.queue, (2,), None, values, np.int32(1))
    with pytest.raises(TypeError, match=r"argument 2.*np\.int32"):
        program.add(values.queue, (2,), None, values.data, 1)


def test_a_profile_holds_the_launches_made_while_it_is_open():
    scheduler = get_scheduler()
    program = scheduler.library.build(ADD, ["-DSTEP=2"])
    with scheduler.profile() as profile:
        added(program)
        added(program)
    added(program)
    assert [name for name, _ in profile.launches] == ["add", "add"]
    assert profile.by_kernel == {"add": profile.seconds}
