"""`kv.check` outside pytest: in scripts, and in long sessions whose code changes."""

import os
import subprocess
import sys

MODULE = """
import numpy as np
import kernelvet as kv

@kv.implementation("activation", dtypes=["float32"], only={"function": ["relu"]})
def relu(src):
    return np.%s(src, 0)
"""


def python(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    command = [sys.executable, "-B", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200)


def test_a_file_may_check_itself_as_a_script_or_when_imported(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE % "maximum" + "print(len(kv.check(relu)))")
    for arguments in (["mine.py"], ["-c", "import mine"]):
        done = python(tmp_path, *arguments)
        assert done.returncode == 0 and int(done.stdout) > 50, done.stderr


def test_a_reloaded_kernel_is_the_one_that_is_checked(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE % "maximum")
    session = (
        "import importlib, mine, kernelvet as kv; kv.check(mine.relu); print('passed');"
        f"open('mine.py', 'w').write({MODULE % 'fmax'!r}); kv.check(importlib.reload(mine).relu)"
    )
    done = python(tmp_path, "-c", session)
    assert done.stdout == "passed\n" and "wrong only for NaN" in done.stderr
