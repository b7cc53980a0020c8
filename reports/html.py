"""The HTML report: one page that needs no other file and no network."""

import base64
import hashlib
import itertools
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2

from reports import plots
from reports.frames import case_frame
from reports.matrix import USERS_COLUMN, matrix, with_devices
from reports.outcome import FailureGroup
from reports.ownership import SIGNATURES, require_replaceable
from reports.results import Results
from reports.tables import packed, report_tables

PAGE = Path(__file__).with_name("page")

FAILURE_BYTES = 1_200_000
"""The room for failures in full. Those beyond it are only rows of the table of cases."""

MOST_PLOTS = 120


def _kernels_in_turn(groups: Sequence[FailureGroup]) -> list[FailureGroup]:
    """Every failing kernel's commonest cause comes before any second one."""
    by_kernel: dict[tuple[str, str], list[FailureGroup]] = {}
    for group in sorted(groups, key=lambda each: -len(each.records)):
        by_kernel.setdefault((group.operator, group.implementation), []).append(group)
    return [group for turn in itertools.zip_longest(*by_kernel.values()) for group in turn if group]


def _failures_that_fit(groups: Sequence[FailureGroup]) -> list[FailureGroup]:
    # The template shortens a message to 6000 characters, and adds about 2000 of its own.
    sizes = (
        2000
        + min(6000, len(failure["message"]))
        + len(failure.get("script", ""))
        + 3000 * ("picture" in failure)
        for failure in (group.example["failure"] for group in groups)
    )
    return list(groups[: max(1, sum(total <= FAILURE_BYTES for total in itertools.accumulate(sizes)))])


def _unchecked(results: Results) -> Iterator[tuple[str, str]]:
    """Each gap as a subject and a sentence."""
    for (name, reason), count in results.outcome.skipped.most_common():
        yield name, f"{count:,} skipped: {reason}"
    for each in results["contract"]:
        left_out = f"{each['left_out']:,} of the cases of {each['operator']} are left out"
        yield each["implementation"], f"{each['reason']} ({left_out})"
    for machine in results["machine"]:
        yield from ((name, f"missing as a peer: {reason}") for name, reason in machine["missing"].items())
    peers = Counter(
        (peer["name"], record["operator"], peer["skipped"])
        for record in results["bench"]
        for peer in record["peers"]
        if "skipped" in peer
    )
    yield from ((name, f"not timed on {operator}: {reason}") for name, operator, reason in peers)


def _speed_plots(results: Results) -> Iterator[plots.Plot]:
    """Runs on like machines, as shards are, share their plots."""
    machines: dict[tuple[str, int | None], list[dict[str, Any]]] = {}
    for machine in results["machine"]:
        machines.setdefault((machine["hardware"], machine.get("threads")), []).append(machine)
    for alike in machines.values():
        places = {(each["run"], each["hardware"]) for each in alike}
        yield from plots.speed_plots(
            alike[0], [x for x in results["bench"] if (x["run"], x["hardware"]) in places]
        )


def render(results: Results) -> str:
    cases, groups = with_devices(case_frame(results)), _kernels_in_turn(results.outcome.failures)
    shown = _failures_that_fit(groups)
    anchors = {(x.operator, x.implementation, x.cause): f"failure-{n}" for n, x in enumerate(shown, 1)}
    tables = report_tables(results, cases, anchors)
    script = (PAGE / "page.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PAGE), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"thousands": "{:,}".format, "picture_path": plots.picture_path}
    return SIGNATURES[".html"].decode() + environment.get_template("page.html").render(
        results=results,
        outcome=results.outcome,
        groups=groups,
        shown=shown,
        unchecked=list(dict.fromkeys(_unchecked(results))),
        matrix=matrix(cases),
        users_column=USERS_COLUMN,
        error_plots=list(itertools.islice(plots.error_plots(results["case"]), MOST_PLOTS)),
        speed_plots=list(_speed_plots(results)),
        definitions={
            x["name"] + f" ({y['operator']})": x["differs"]
            for y in results["bench"]
            for x in y["peers"]
            if "differs" in x
        },
        tables=tables,
        data=packed(tables),
        style=(PAGE / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_page(results: Results, page: Path) -> None:
    """Replaces the page in one step, so that a reader or a full disk never meets half of it."""
    require_replaceable(page)
    draft = page.with_name(f".{page.name}.{uuid.uuid4().hex}")
    try:
        draft.write_text(render(results), encoding="utf-8", newline="\n")
        draft.replace(page)
    finally:
        draft.unlink(missing_ok=True)


def write_report(runs: Sequence[Path], page: Path) -> None:
    """One page for the results in these folders or files."""
    write_page(Results(runs), page)
