"""Mutants that their author has shown to change no result, as listed in a file beside the source."""

import re
import tomllib
from functools import cache
from pathlib import Path

from kernelvet.mutation.mutants import Mutant
from validation.errors import UsageError

FILE_NAME = "equivalent.toml"
_MARKED = re.compile(r"`([^`]+)`")


@cache
def listed_in(folder: Path) -> list[tuple[str, str, str]]:
    """Each snippet, after its reason and the name of its file."""
    path = folder / FILE_NAME
    if not path.exists():
        return []
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path}: {error}") from None
    listed = []
    for reason, files in table.items():
        for name, snippets in files.items() if isinstance(files, dict) else [(reason, None)]:
            if not isinstance(snippets, list) or not all(_MARKED.search(str(each)) for each in snippets):
                raise UsageError(
                    f'{path}: "{name}" must stand under a ["reason"], and list snippets with a `token` marked'
                )
            listed += [(reason, name, str(each)) for each in snippets]
    return listed


def covers(snippet: str, mutant: Mutant, line: str) -> bool:
    """Whether the snippet occurs in the line with one of its marked tokens at the mutant's place."""
    plain = snippet.replace("`", "")
    offsets = (each.start() - 2 * number for number, each in enumerate(_MARKED.finditer(snippet)))
    return any(
        offset < mutant.column and line.startswith(plain, mutant.column - 1 - offset) for offset in offsets
    )


def excuse(mutant: Mutant, line: str) -> str | None:
    """The reason given for this mutant of this line, if any."""
    path = Path(mutant.file)
    reasons = (
        reason
        for reason, name, snippet in listed_in(path.parent)
        if name == path.name and covers(snippet, mutant, line)
    )
    return next(reasons, None)
