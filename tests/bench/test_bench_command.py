import json

import pytest

KERNELS = """
import ctypes
import numpy as np
import kernelvet as kv

kv.operator(
    "doubled",
    data_types=["float32"],
    tolerance=[kv.Row(kv.Ulps(0), "Exact.")],
    cases=kv.axes(shape=[(3,), (37,)]),
    workloads=kv.axes(shape=[(64,), (200_000,), (256,)]),
    arithmetic=lambda call: call.src.size,
    elementwise=True,
)(lambda src: 2 * src)

@kv.implementation("doubled")
def crashes_when_large(src):
    if src.size > 1000:
        ctypes.string_at(0)
    return src + src

@kv.implementation("doubled", timeout=1)
def hangs_when_repeated(src, calls=[]):
    calls += [src.size] * (src.size == 64)
    while len(calls) > 1:
        pass
    return src + src

@kv.implementation("doubled")
def wrong_in_the_tail(src, *, out):
    np.add(src, src, out=out)
    out[src.size // 8 * 8 :] = 0

@kv.implementation("doubled")
def forgets_one_far_element(src, *, out):
    kept = out[150_000:150_001].copy()
    np.add(src, src, out=out)
    out[150_000:150_001] = kept

@kv.implementation("doubled", align=64, contiguous=True)
def right(src, *, out):
    np.add(src, src, out=out)

SOURCE = '''kernel void twice(global const float* x, global float* y, int count) {
    if (get_global_id(0) < count) y[get_global_id(0)] = 2 * x[get_global_id(0)];
}'''

@kv.implementation("doubled", source=lambda: SOURCE, contiguous=True, settings={"most": [10**6, 10**5]})
def on_device(program, queue, src, *, out, most):
    program.twice(queue, (-(-src.size // 64) * 64,), (64,), src.data, out.data, np.int32(min(src.size, most)))
"""

PEERS = """
import os
from kernelvet.bench.peer import NUMPY, Library, Timed, peer

@peer(NUMPY, "doubled", variant="crashing")
def crashing(numpy, call, src, *, out):
    return lambda: ctypes.string_at(0)

@peer(NUMPY, "doubled", variant="raising")
def raising(numpy, call, src, *, out):
    raise KeyError(os.environ["OMP_NUM_THREADS"] + " threads")

@peer(NUMPY, "doubled", variant="sloppy")
def sloppy(numpy, call, src, *, out):
    return lambda: numpy.nextafter(src + src, numpy.inf, out=out)

@peer(NUMPY, "doubled", variant="backwards", differs="works from the end")
def backwards(numpy, call, src, *, out):
    return Timed(lambda: 2 * src[::-1], lambda result: result[::-1])

@peer(NUMPY, "doubled", variant="choosy")
def choosy(numpy, call, src, *, out):
    return None

@peer(Library("Absent", "no_such_library"), "doubled")
def absent(module, call, src, *, out):
    raise AssertionError
"""


@pytest.fixture
def bench(cli, tmp_path):
    """Runs the command on the kernels above; returns the process, with `.records(kind)`."""
    (tmp_path / "kernels.py").write_text(KERNELS + PEERS)

    def run(*arguments):
        done = cli("bench", *arguments, "--time", "0.002", "--out", "out")
        results = tmp_path / "out" / "results.jsonl"
        lines = list(map(json.loads, results.read_text().splitlines())) if results.exists() else []
        done.records = lambda kind: [each for each in lines if each["kind"] == kind]
        return done

    return run


def named(records):
    return {(each["implementation"], each["case"].partition(":")[2]): each for each in records}


def test_a_kernel_that_fails_is_not_timed_and_the_others_are(bench):
    done = bench("kernels.py", "--no-peers", "-k", "not on_device")
    assert done.returncode == 1, done.output
    assert named(done.records("bench")).keys() == {
        ("crashes_when_large", "64"),
        ("forgets_one_far_element", "64"),
        *(("right", size) for size in ("64", "200000", "256")),
    }
    cases = named(done.records("case"))
    assert cases["crashes_when_large", "200000"]["status"] == "crashed"
    assert cases["hangs_when_repeated", "64"]["failure"]["cause"] == "hangs"
    assert cases["wrong_in_the_tail", "37"]["status"] == "failed"
    message = cases["forgets_one_far_element", "200000"]["failure"]["message"]
    assert "add 131,074 to a first index" in message and f"[{150_000 - 131_074}]" in message
    assert done.records("end")[0]["planned"] == len(cases)


def test_peers_are_timed_marked_skipped_or_named_as_missing(bench):
    done = bench("kernels.py", "--kernel", "right", "--threads", "3", "-k", "not 256")
    assert done.returncode == 0, done.output
    (machine,) = done.records("machine")
    assert machine["threads"] == 3 and machine["bandwidth"] > 0 and machine["peak"] > 0
    assert "no_such_library" in machine["missing"]["Absent"] and "missing: Absent" in done.output
    assert len(done.records("bench")) == 2
    for record in done.records("bench"):
        crashing, raising, sloppy, backwards = record["peers"]
        assert "Segmentation fault" in crashing["skipped"]
        assert raising["skipped"] == "KeyError: '3 threads'"
        assert (sloppy["within"], sloppy["error"], sloppy["unit"]) == (False, 1, "ULP")
        assert backwards["within"] and backwards["differs"] == "works from the end"
        assert record["bytes"] == 8 * record["operations"]
    assert "*1 ULP" in done.output and "geometric means" in done.output


def test_the_tuner_chooses_only_among_settings_that_passed(bench):
    done = bench("kernels.py", "--kernel", "on_device", "--no-peers", "--tune")
    assert done.returncode == 1, done.output
    (timed,) = done.records("bench")
    assert timed["case"] == "shape:64" and timed["clock"] == "device events" and timed["transfer_seconds"] > 0
    assert "{'most': 100000}" in named(done.records("case"))["on_device", "200000"]["failure"]["message"]


def test_built_in_kernels_share_their_peers_and_time_whole_calls_apart(bench):
    done = bench("convolution", "-k", "8x8 and 3x3 and signed", "--device", "0")
    assert done.returncode == 0, done.output
    cpu, cl = done.records("bench")
    assert (cpu["implementation"], cl["implementation"]) == ("cpu", "cl")
    assert {"run_seconds", "compute_seconds", "build_seconds"} <= cpu.keys() & cl.keys()
    assert "transfer_seconds" in cl.keys() - cpu.keys()
    assert cpu["hardware"] != cl["hardware"] or cpu["peers"] == cl["peers"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["convolutoin"], "did you mean 'convolution'"),
        (["derivative", "-k", "nothing"], "no workload matches"),
    ],
)
def test_wrong_usage_is_named(bench, arguments, message):
    done = bench(*arguments)
    assert done.returncode == 2 and message in done.output and "Traceback" not in done.output
