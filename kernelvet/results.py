"""Saved results, for Python."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def read_results(*runs: str | Path, kind: str = "case") -> "pd.DataFrame":
    """The results in these folders or files, merged: a row for each "case", "bench", "peer" or "mutant".

    `attrs["verdict"]` is the report's headline. Incomplete results warn, and `attrs["problems"]` says why.
    """
    from reports.frames import frame
    from reports.results import Results

    results = Results(runs)
    if results.problems:
        warnings.warn(f"the results are incomplete: {'; '.join(results.problems)}", stacklevel=2)
    return frame(results, kind)
