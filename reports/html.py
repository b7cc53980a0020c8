"""The HTML report."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reports.ownership import SIGNATURES, require_replaceable
from validation.records import read_records


def write_report(runs: Sequence[Path], page: Path) -> None:
    """One page for the results in these folders or files."""
    require_replaceable(page)
    cases = pd.DataFrame(each for run in runs for each in read_records(run) if each["kind"] == "case")
    counts = (
        pd.crosstab([cases["operator"], cases["implementation"]], cases["status"]) if len(cases) else cases
    )
    page.write_text(SIGNATURES[".html"].decode() + counts.to_html(), encoding="utf-8")
