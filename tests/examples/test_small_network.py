import runpy
from pathlib import Path

import pytest


def test_both_backends_match_onnx_runtime(capsys):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("onnx")
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "small_network.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "cpu matches" in printed and "cl matches" in printed
