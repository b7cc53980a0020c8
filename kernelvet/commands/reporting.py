"""`report` and `compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from kernelvet.commands import options as o
from validation.errors import UsageError

MOST_SHOWN = 30


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def report(
    runs: Annotated[
        list[Path], Argument(metavar="DIR...", help="Folders of results, folders of those, or results files.")
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help=f"For the page.  [default: the one DIR, or else {o.DEFAULT_OUT}]"),
    ] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write a row for each case.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
) -> None:
    """Build the report from saved results, merging shards and devices. The exit status is theirs."""
    from kernelvet.commands.running import printable
    from kernelvet.engine.recorder import REPORT_FILE
    from reports.export import csv_text, junit_text
    from reports.html import write_page
    from reports.results import Results

    results = Results(runs)
    page = (out or (runs[0] if len(runs) == 1 and runs[0].is_dir() else o.DEFAULT_OUT)) / REPORT_FILE
    exports = [(path, text) for path, text in ((csv, csv_text), (junit, junit_text)) if path]
    taken = [run.file for run in results.runs]
    for path in [page, *(path for path, _ in exports)]:
        if any(_same_file(path, each) for each in taken):
            raise UsageError(f"{path} is an input or another output of this command; choose another name")
        taken.append(path)
    page.parent.mkdir(parents=True, exist_ok=True)
    write_page(results, page)
    for path, text in exports:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text(results).encode())

    titles = [group.title for group in results.outcome.failures]
    counts = ", ".join(
        f"{count} {status}" for status, count in (results.outcome.totals + results.outcome.mutants).items()
    )
    lines = [
        *_first_few(titles),
        *results.problems,
        f"{results.verdict.upper()}: {counts or 'no cases'}",
        f"report: {page}",
    ]
    print(printable("\n".join(lines)))
    raise Exit(results.exit_status)


def _first_few(lines: list[str]) -> list[str]:
    return lines[:MOST_SHOWN] + [f"and {len(lines) - MOST_SHOWN} more"] * (len(lines) > MOST_SHOWN)


def compare(
    old: Annotated[Path, Argument(metavar="OLD", help="A folder of results, a folder of shards, or a file.")],
    new: Annotated[Path, Argument(metavar="NEW")],
    threshold: Annotated[
        float, Option(metavar="PERCENT", min=0, help="The smallest slow-down that counts.")
    ] = 10,
) -> None:
    """List new failures, lost coverage, accuracy drift and slow-downs. Exits 1 if there are any."""
    from kernelvet.commands.running import printable
    from reports import comparison
    from reports.results import Results

    before, after = Results([old]), Results([new])
    regressions, notes, compared = comparison.compare(before, after, threshold / 100)
    lines = []
    for heading, found in regressions.items():
        lines += [f"{heading}:", *(f"    {each}" for each in _first_few(found))]
    lines += [f"note: {each}" for each in _first_few(notes)]
    lines += [f"the new results are incomplete: {each}" for each in after.problems]
    status = 1 if regressions else 2 if after.problems or not compared else 0
    verdict = ["NO REGRESSION", "REGRESSED", "INCOMPLETE" if compared else "NOTHING TO COMPARE"][status]
    print(printable("\n".join([*lines, f"{verdict}: {compared} results compared"])))
    raise Exit(status)
