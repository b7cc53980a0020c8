"""Shards, and real workers behind an sshd of the test's own on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")

KERNEL = """
import os, signal
import numpy as np
import kernelvet as kv

@kv.implementation("activation", dtypes=["float32"], only={"function": ["relu"]})
def relu(src):
    if src.shape == (259, 19) and %s:
        open(__file__ + ".killed", "w").close()
        os.kill(os.getppid(), signal.SIGKILL)
    return np.maximum(src, 0)
"""


def results(*folders):
    lines = [line for folder in folders for line in (folder / "results.jsonl").read_text().splitlines()]
    return [each for each in map(json.loads, lines) if each["kind"] == "case"]


def outcomes(*folders):
    return sorted((each["case"], each["status"], each.get("error")) for each in results(*folders))


def test_merged_shards_equal_the_whole_run_and_a_missing_one_is_reported(cli, tmp_path):
    cli("new", "operator", "softsign")
    assert cli("check", "softsign.py", "--out", "whole").returncode == 0
    for index in "123":
        assert cli("check", "softsign.py", "--shard", f"{index}/3", "--out", index).returncode == 0
    assert outcomes(*(tmp_path / index for index in "123")) == outcomes(tmp_path / "whole")
    assert cli("report", "1", "2", "3", "--out", "merged").returncode == 0
    partial = cli("report", "1", "3", "--out", "merged")
    assert partial.returncode == 2 and "shard" in partial.output


@pytest.fixture
def host(tmp_path):
    """A value for --host."""
    if not SSHD:
        pytest.skip("needs sshd")
    folder = tmp_path / "ssh"
    folder.mkdir()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    passed_on = " ".join(
        f"{name}={os.environ[name]}"
        for name in ("PYTHONPATH", "KERNELVET_CACHE", "OCL_ICD_VENDORS")
        if name in os.environ
    )
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        f"PasswordAuthentication no\nStrictModes no\nPidFile {folder}/pid\nUsePAM yes\n"
        f"SetEnv LC_ALL=C.UTF-8 {passed_on}\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host *\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\n"
        f"UserKnownHostsFile {folder}/known\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with subprocess.Popen([SSHD, "-D", "-f", folder / "sshd_config"]) as server:
        for _ in range(100):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield f"board,ssh_config={folder}/config,python={sys.executable}"
        server.terminate()


def test_hosts_share_a_run_and_each_result_names_its_device(host, cli, tmp_path):
    cli("new", "opencl", "relu")
    done = cli("check", "check_relu.py", "--host", f"{host},device=0", "--host", host)
    assert done.returncode == 0, done.output
    assert all(each["device"] and each["host"] for each in results(tmp_path / "kernelvet-report"))


def test_the_cases_of_a_killed_worker_are_run_again(host, cli, tmp_path):
    (tmp_path / "k.py").write_text(KERNEL % 'not os.path.exists(__file__ + ".killed")')
    done = cli("check", "k.py", "--host", f"{host},workers=2", "--out", "spread")
    assert done.returncode == 0 and (tmp_path / "k.py.killed").exists(), done.output
    assert cli("check", "k.py", "--out", "here").returncode == 0
    assert outcomes(tmp_path / "spread") == outcomes(tmp_path / "here")


def test_a_run_goes_on_without_a_host_that_is_gone_for_good(host, cli, tmp_path):
    stop_sshd = f"not os.kill(int(open({str(tmp_path / 'ssh' / 'pid')!r}).read()), signal.SIGKILL)"
    kernel = KERNEL.replace("src.shape == (259, 19)", '"SSH_CONNECTION" in os.environ') % stop_sshd
    (tmp_path / "k.py").write_text(kernel)
    done = cli("check", "k.py", "--host", host, "-j1")
    assert done.returncode == 0 and (tmp_path / "k.py.killed").exists(), done.output


def test_a_case_that_kills_every_worker_is_reported(host, cli, tmp_path):
    (tmp_path / "k.py").write_text(KERNEL % "True")
    done = cli("check", "k.py", "--host", host, "-k", "x19")
    assert done.returncode == 1 and "the worker was lost" in done.output, done.output


def test_a_host_with_other_files_is_refused(host, cli, tmp_path):
    cli("new", "opencl", "relu")
    text = (tmp_path / "check_relu.py").read_text()
    varying = (
        'source=lambda: open("relu.cl").read() + "//" + __import__("os").environ.get("SSH_CONNECTION", "")'
    )
    (tmp_path / "check_relu.py").write_text(text.replace('source="relu.cl"', varying))
    done = cli("check", "check_relu.py", "--host", host)
    assert done.returncode == 2 and "differs from this machine's" in done.stderr, done.output


def test_a_host_that_cannot_start_a_worker_is_a_clear_error(host, cli):
    done = cli("run", "derivative", "--backend", "cpu", "--host", f"{host},python=no-such-python")
    assert (
        done.returncode == 2 and "cannot start a worker" in done.stderr and "Traceback" not in done.output
    ), done.output
