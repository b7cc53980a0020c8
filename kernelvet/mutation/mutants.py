"""The faults that can be planted in a source text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

SWAPS = {
    "+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "+=": "-=", "-=": "+=", "*=": "+=", "|=": "&=",
    "<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "&&": "||", "||": "&&",
    "<<": ">>", ">>": "<<", "&": "|", "|": "&", "^": "|",
    "min": "max", "max": "min", "fmin": "fmax", "fmax": "fmin", "rint": "round", "round": "rint",
    "floor": "ceil", "ceil": "floor", "trunc": "floor", "fabs": "", "any": "all", "all": "any",
    "atomic_add": "atomic_sub", "atomic_inc": "atomic_dec",
    "atomic_min": "atomic_max", "atomic_max": "atomic_min",
}  # fmt: skip

_TOKEN = re.compile(
    r"""
      (?P<ignored> //[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\])*" | __attribute__\s*\(\(.*?\)\)
                 | ^[ \t]*\#[ \t]*(?!define\b)(?:\\\n|[^\n])* | -> | \+\+ | -- )
    | (?P<number> 0[xX][0-9a-fA-F.]+(?:[pP][-+]?\d+f?)?[uUlL]*
                | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[fuUlL]* )
    | (?P<name> [A-Za-z_]\w* )
    | (?P<operator> <<=? | >>=? | [-+*/|&^<>=!]= | && | \|\| | [-+*/%<>&|^] )
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_ARRAY_DECLARATION = re.compile(r"(?<![\w#])(?!return\b|else\b)\w+[ \t]+\w+((?:\[[^\]\n]*\])+)")
_LINE_DIRECTIVE = re.compile(r'#line (\d+) "(.*)"')
_DEFINITION = re.compile(
    r"^[ \t]*(?:#[ \t]*define[ \t]+(\w+)(?:\\\n|[^\n])*"
    r"|(?:__)?constant\s[^=;(]*?(\w+)\s*(?:\[[^=;(]*)?=[^;]*;)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Mutant:
    file: str
    line: int
    column: int
    before: str
    after: str

    @property
    def id(self) -> str:
        return f"{Path(self.file).name}:{self.line}:{self.column}"


def _changed_number(text: str) -> str:
    hexadecimal = text.lower().startswith("0x")
    if "." in text or ("p" if hexadecimal else "e") in text.lower():
        value = float.fromhex(text.rstrip("f")) if hexadecimal else float(text.rstrip("f"))
        return f"{value * 2 or 1.0!r}{'f' * text.endswith('f')}"
    digits = text.rstrip("uUlL")
    return f"{int(digits, 16 if hexadecimal else 10) + 1}{text[len(digits) :]}"


def _replacement(token: re.Match[str], source: str) -> str | None:
    text = token[0]
    if token["number"]:
        return _changed_number(text)
    if token["name"]:
        if not source.startswith("(", token.end()):
            return None
        unrounded = (
            text.replace("_rte", "_rtz") if "_rte" in text else re.sub(r"^(convert_\w+)_sat", r"\1", text)
        )
        return unrounded if unrounded != text else SWAPS.get(text)
    # Between spaces on one side only, * and & are a pointer's.
    if text in "*&" and source[token.start() - 1].isspace() != source[token.end()].isspace():
        return None
    return SWAPS.get(text) if token["operator"] else None


class Source:
    """A kernel's text with its includes expanded, as `load_source` gives it. Lines count from 0 here."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.origins: list[tuple[str, int]] = []
        """The file and line that each line came from."""
        file, number = "", 1
        for line in self.lines:
            self.origins.append((file, number))
            directive = _LINE_DIRECTIVE.match(line)
            file, number = (directive[2], int(directive[1])) if directive else (file, number + 1)

    @cached_property
    def mutants(self) -> dict[Mutant, int]:
        """Each with the line that it changes."""
        return dict(self._find())

    def _find(self) -> Iterator[tuple[Mutant, int]]:
        # A larger array is no fault.
        sizes = {at for each in _ARRAY_DECLARATION.finditer(self.text) for at in range(*each.span(1))}
        for token in _TOKEN.finditer(self.text):
            after = None if token.start() in sizes else _replacement(token, self.text)
            if after is not None:
                line = self.text.count("\n", 0, token.start())
                column = token.start() - self.text.rfind("\n", 0, token.start())
                yield Mutant(*self.origins[line], column, token[0], after), line

    def line_of(self, mutant: Mutant) -> str:
        return self.lines[self.mutants[mutant]]

    def changed_line(self, mutant: Mutant) -> str:
        line, at = self.line_of(mutant), mutant.column - 1
        return line[:at] + mutant.after + line[at + len(mutant.before) :]

    def with_mutant(self, mutant: Mutant) -> str:
        at = self.mutants[mutant]
        return "\n".join([*self.lines[:at], self.changed_line(mutant), *self.lines[at + 1 :]])

    def unnumbered(self) -> str:
        """The text without its #line directives, so that a compiler counts lines as `lines` does."""
        return "#line 1\n" + "\n".join("" if _LINE_DIRECTIVE.match(line) else line for line in self.lines)

    def with_definitions(self, used: set[int]) -> set[int]:
        """These lines, and those of the macros and constants that they name."""
        definitions: dict[str, set[int]] = {}
        for each in _DEFINITION.finditer(self.text):
            first = self.text.count("\n", 0, each.start())
            definitions.setdefault(each[1] or each[2], set()).update(
                range(first, first + each[0].count("\n") + 1)
            )
        found, fresh = set(), {line for line in used if 0 <= line < len(self.lines)}
        while fresh:
            found |= fresh
            names = {name for line in fresh for name in re.findall(r"\w+", self.lines[line].split("//")[0])}
            # A name that is pasted together shows only its first or last part.
            parts = tuple(part for line in fresh for part in re.findall(r"(\w{3,})\s*##", self.lines[line]))
            named = [name for name in definitions if name in names or name.startswith(parts)]
            fresh = {line for name in named for line in definitions[name]} - found
        return found
