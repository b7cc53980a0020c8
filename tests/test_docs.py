"""Runs the snippets of the manual, and follows its links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//) (\w+\.(?:py|cl|toml))\n")
# These two show excerpts of the backends' own source.
WITH_SNIPPETS = [
    page for page in PAGES if re.search("```(sh|python)\n", page.read_text()) and "backend" not in page.name
]


@pytest.mark.parametrize("page", WITH_SNIPPETS, ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path):
    commands = "".join(
        f'{each}() {{ "{sys.executable}" -m {each} "$@"; }}; ' for each in ("kernelvet", "pytest")
    )
    where = {
        "cwd": tmp_path,
        "capture_output": True,
        "text": True,
        "env": os.environ | {"PYTHONPATH": str(ROOT)},
    }
    program = ""
    for language, text in BLOCK.findall(page.read_text()):
        if name := FILE_NAME.match(text):
            (tmp_path / name[1]).write_text(text)
        elif language == "python":
            program += text
        elif language == "sh":
            for line in text.splitlines():
                done = subprocess.run(["bash", "-c", commands + line], **where)
                expected = re.search(r"# exits (\d)", line)
                assert done.returncode == (int(expected[1]) if expected else 0), (
                    line + done.stdout + done.stderr
                )
    done = subprocess.run([sys.executable, "-c", program], **where)
    assert done.returncode == 0, done.stderr


def test_the_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    ]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
