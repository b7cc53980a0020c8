"""Runs that are interrupted, crowded or short of room."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
import tracemalloc

import pytest

import kernelvet as kv

SLOW = """
import os, time
import numpy as np
import kernelvet as kv

@kv.implementation("activation", dtypes=["float32"], only={"function": ["relu"]})
def slow(src):
    with open("child.pid", "w") as file:
        file.write(str(os.getpid()))
    time.sleep(600 if len(open("out/results.jsonl").readlines()) > 5 else 0)
    return np.maximum(src, 0)
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.startswith("Z")


@pytest.fixture
def stuck_run(tmp_path):
    """A run that has some results, and whose kernel now sleeps."""
    (tmp_path / "slow.py").write_text(SLOW)
    command = [
        sys.executable,
        "-m",
        "kernelvet",
        "check",
        "slow.py",
        "--out",
        "out",
        "--timeout",
        "600",
        "-j1",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A shell gives background jobs an ignored SIGINT, which they would pass on.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=restore, **pipes) as process:
        wait_until(
            lambda: len(lines(tmp_path / "out" / "results.jsonl")) > 5 and lines(tmp_path / "child.pid")
        )
        time.sleep(0.3)
        yield process
        process.kill()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_finished_results_outlive_the_run_and_the_kernel_does_not(ending, stuck_run, cli, tmp_path):
    child = int((tmp_path / "child.pid").read_text())
    stuck_run.send_signal(ending)
    output = stuck_run.communicate()[0]
    assert stuck_run.returncode != 0 and "Traceback" not in output and "PASSED" not in output
    wait_until(lambda: not is_alive(child))
    assert (
        sum(json.loads(line).get("status") == "passed" for line in lines(tmp_path / "out" / "results.jsonl"))
        >= 4
    )
    report = cli("report", "out")
    assert report.returncode == 2 and "incomplete" in report.output.lower()


def test_a_second_run_leaves_a_busy_folder_alone(stuck_run, cli, tmp_path):
    before = lines(tmp_path / "out" / "results.jsonl")
    done = cli("check", "slow.py", "--out", "out")
    assert done.returncode == 2 and "another run" in done.stderr
    assert lines(tmp_path / "out" / "results.jsonl") == before


def test_a_full_disk_ends_the_run_clearly_and_keeps_what_fitted(cli, tmp_path):
    cli("new", "operator", "softsign")
    done = cli(
        "check", "softsign.py", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
    )
    assert done.returncode == 2 and "cannot write" in done.stderr and "Traceback" not in done.output
    assert "PASSED" not in done.output
    report = cli("report", "kernelvet-report")
    assert report.returncode == 2 and "incomplete" in report.output.lower()


@pytest.mark.parametrize("name", ["index.html", "results.jsonl"])
def test_out_never_replaces_a_file_of_the_users(name, cli, tmp_path):
    (tmp_path / name).write_text("mine")
    done = cli("run", "derivative", "--backend", "cpu", "--out", ".")
    assert done.returncode == 2 and "not written by kernelvet" in done.stderr
    assert (tmp_path / name).read_text() == "mine"


def test_other_files_in_the_folder_are_kept(cli, tmp_path):
    cli("new", "operator", "softsign")
    (tmp_path / "reproduce_mine.py").write_text("print()")
    (tmp_path / "reproduce_empty.py").touch()
    assert [cli("check", "softsign.py", "--out", ".").returncode for _ in range(2)] == [0, 0]
    assert {"softsign.py", "reproduce_mine.py", "reproduce_empty.py"} <= {
        each.name for each in tmp_path.iterdir()
    }


def test_two_runs_share_a_cold_cache_and_a_damaged_one(cli, tmp_path):
    cache = {"KERNELVET_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "kernelvet", "run", "derivative", "-k", "x33", "--out"]
    runs = [subprocess.Popen([*command, out], cwd=tmp_path, env=os.environ | cache) for out in "ab"]
    assert [each.wait() for each in runs] == [0, 0]
    files = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    for path in files:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = cli("run", "derivative", "-k", "x33", env=cache)
    assert files and done.returncode == 0 and "skipped" not in done.output, done.output


def test_a_cache_that_cannot_be_written_is_done_without(cli, tmp_path):
    (tmp_path / "file").touch()
    done = cli("run", "derivative", "-k", "x33", env={"KERNELVET_CACHE": str(tmp_path / "file" / "cache")})
    assert done.returncode == 0 and "skipped" not in done.output, done.output


def test_memory_grows_in_proportion_to_the_image():
    def peak(shape):
        tracemalloc.start()
        try:
            kv.check(kv.built_in("sobel", "cpu"), case=f"border:replicate/shape:{shape}/fill:photo")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak("8x8")
    assert peak("2000x2500") < 11 * peak("500x1000") < 11 * 100 * 500 * 1000
