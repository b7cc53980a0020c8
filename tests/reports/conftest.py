import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kernelvet.cli import app

HEADER = {
    "kind": "run", "format": 1, "command": "kernelvet run", "started": "2027-01-02T17:00:00+00:00",
    "mode": "precommit", "seed": 0, "tolerances": "strict", "versions": {"python": "3.11.7"},
}  # fmt: skip

HOSTILE = '=1+1</script></title><img src=x onerror="window.hacked=1">\'"&]]>\x00\x1b[2J\ud800{{7*7}}'


class Saved:
    """Makes records, and saves them as runs."""

    sample = Path(__file__).with_name("format1.jsonl")
    hostile = HOSTILE

    def __init__(self, root):
        self.root = root

    def case(self, case="shape:1", status="passed", **fields):
        record = {
            "kind": "case",
            "operator": "activation",
            "implementation": "cpu",
            "case": case,
            "status": status,
        }
        if status == "skipped":
            return record | {"reason": "no device"} | fields
        record |= {
            "device": "CPU",
            "data_type": "float32",
            "elements": 9,
            "error": 1.0,
            "limit": 4.0,
            "unit": "ULP",
        }
        record |= {"tolerance": "4 ULP", "tolerance_reason": "Two roundings."}
        if status != "passed":
            record |= {"error": None, "failure": {"cause": "wrong at the border", "message": "3 are wrong"}}
        return record | fields

    def run(self, name, records, planned=None, end=True, **header):
        done = sum(each["kind"] in ("case", "mutant") for each in records)
        last = [{"kind": "end", "planned": planned or done, "seconds": 1.0}] * end
        folder = self.root / name
        folder.mkdir(parents=True)
        lines = (json.dumps(each) + "\n" for each in [HEADER | header, *records, *last])
        (folder / "results.jsonl").write_text("".join(lines))
        return folder

    def hostile_run(self):
        """The sample, with markup in every text that a user or a kernel can choose."""

        def spoiled(value, key=None):
            if isinstance(value, dict):
                return {name: spoiled(each, name) for name, each in value.items()}
            if isinstance(value, list):
                return [spoiled(each, key) for each in value]
            free = isinstance(value, str) and key not in ("kind", "status", "outcome")
            return HOSTILE + value if free else value

        header, *records, _ = (spoiled(json.loads(line)) for line in self.sample.read_text().splitlines())
        return self.run("hostile", records, **header)


@pytest.fixture
def saved(tmp_path):
    return Saved(tmp_path)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command in this process, where a usage error is raised."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
