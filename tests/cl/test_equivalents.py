"""The list of the built-in kernels' equivalent mutants keeps up with their source."""

from pathlib import Path

import implementations.cl.kernels
from kernelvet.mutation.equivalents import covers, listed_in
from kernelvet.mutation.mutants import Source

FOLDER = Path(implementations.cl.kernels.__file__).parent


def test_every_marked_token_is_a_mutant():
    sources = {name: Source((FOLDER / name).read_text()) for _, name, _ in listed_in(FOLDER)}
    stale = [
        (name, snippet)
        for _, name, snippet in listed_in(FOLDER)
        if sum(covers(snippet, each, sources[name].line_of(each)) for each in sources[name].mutants)
        < snippet.count("`") // 2
    ]
    assert sources and not stale


def test_a_snippet_covers_only_its_marked_tokens():
    source = Source("x = a < b ? a + 1 : a < c;")
    covered = [each.column for each in source.mutants if covers("a `<` b ? a + `1`", each, source.text)]
    assert covered == [7, 17]
