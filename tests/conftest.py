import os
import subprocess
import sys
from pathlib import Path

import pytest

import kernelvet as kv

ROOT = Path(__file__).parents[1]


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a folder of its own, and returns the finished process with `.output`."""

    def run(*arguments, env=None, **popen):
        done = subprocess.run(
            [sys.executable, "-m", "kernelvet", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | (env or {}),
            capture_output=True,
            text=True,
            timeout=900,
            **popen,
        )
        done.output = done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def failures():
    """Checks a kernel that must fail, and returns the records of its failures, first to last."""

    def check(kernel, **options):
        with pytest.raises(kv.CheckFailed) as raised:
            kv.check(kernel, **options)
        found = [each for each in raised.value.records if "failure" in each]
        assert found, raised.value
        return found

    return check
