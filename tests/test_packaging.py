"""An installed copy is whole, and works from any folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from kernelvet.packages import OWN_PACKAGES, ROOT


def files(root):
    paths = (path for package in OWN_PACKAGES for path in (root / package).rglob("*"))
    return {path.relative_to(root) for path in paths if path.is_file() and "__pycache__" not in path.parts}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_suite_beside_folders_named_like_ours(source, tmp_path):
    pip, offline = [sys.executable, "-m", "pip", "-q"], ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT], check=True)
    elif not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    site = tmp_path / "site packages"
    wanted = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    subprocess.run([*pip, "install", *offline, "--no-compile", "--target", site, wanted], check=True)
    assert Path("kernelvet/py.typed") in files(site) and (source == "git" or files(site) == files(ROOT))

    work = tmp_path / "work"
    for package in ("reports", "validation"):
        (work / package).mkdir(parents=True)
        (work / package / "__init__.py").write_text("raise SystemExit('shadowed')")
    before = set(site.rglob("*"))
    environment = os.environ | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [site / "bin" / "kernelvet", "run", "derivative", "-k", "x33", "-j2"]
    done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr
    assert set(site.rglob("*")) == before, "nothing may be written into an install, which can be read-only"
