"""The examples, run as their first lines say."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def verdicts(folder):
    """Each implementation's causes of failure."""
    found = {}
    for line in (folder / "kernelvet-report" / "results.jsonl").read_text().splitlines():
        if (record := json.loads(line))["kind"] == "case":
            found.setdefault(record["implementation"], set()).add(record.get("failure", {}).get("cause"))
    return {name: causes - {None} for name, causes in found.items()}


def has_gpu():
    return pytest.importorskip("torch").cuda.is_available() and pytest.importorskip("triton")


@pytest.mark.parametrize(
    ("example", "can_run"),
    [
        ("opencl_kernel.py", lambda: True),
        ("new_operator.py", lambda: True),
        ("c_function.py", lambda: shutil.which("cc")),
        ("triton_kernel.py", has_gpu),
    ],
)
def test_a_correct_example_passes(example, can_run, cli):
    if not can_run():
        pytest.skip("this machine lacks what the example needs")
    done = cli("check", EXAMPLES / example)
    assert done.returncode == 0 and "skipped" not in done.output, done.output


def test_onnx_runtime_is_found_as_the_example_says(cli, tmp_path):
    pytest.importorskip("onnxruntime")
    assert cli("check", EXAMPLES / "check_onnxruntime.py", "-j1").returncode == 1
    found = verdicts(tmp_path)
    assert all("not accurate enough" in found[node] for node in ("Sigmoid", "Elu", "Gelu"))
    assert found["HardSwish"] and not found["Relu"] and not found["Round"]
    relaxed = "--kernel", "Sigmoid", "--kernel", "Elu", "--tolerances", "relaxed"
    assert cli("check", EXAMPLES / "check_onnxruntime.py", *relaxed).returncode == 0


def test_opencv_is_found_as_the_example_says(cli, tmp_path):
    pytest.importorskip("cv2")
    assert cli("check", EXAMPLES / "check_opencv.py", "-j1").returncode == 1
    found = verdicts(tmp_path)
    assert found["filter2d"] == {"off by one: rounding or ties"} and not found["central_differences"]
    assert (
        cli(
            "check", EXAMPLES / "check_opencv.py", "--kernel", "filter2d", "--tolerances", "relaxed"
        ).returncode
        == 0
    )


def test_the_plugin_makes_a_test_of_each_case(tmp_path):
    shutil.copy(EXAMPLES / "test_from_pytest.py", tmp_path)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert int(done.stdout.splitlines()[-1].split()[0]) > 50
