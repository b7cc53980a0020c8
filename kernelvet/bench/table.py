"""The benchmark in the terminal: a table for each operator, printed as soon as it is complete."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from kernelvet.commands.running import printable
from reports.outcome import Record
from reports.speed import APART, duration, fastest_peer, mean_ratios, peer_error, ratio, share_of_limit

HEADINGS = ("workload", "kernel", "time", "spread", "of limit", "ratio", "fastest peer", "other peers")
LEGEND = (
    "time: by device events for OpenCL and on a GPU, which leave out the cost of launching.\n"
    "ratio: the fastest peer's time over the kernel's.\n"
    "of limit: the time of a copy of as many bytes, or of the arithmetic at its peak, over the kernel's.\n"
    "* outside the tolerance, with its error. ~ another definition."
)


class Table:
    """`statistic` is "seconds" for medians or "least" for minima."""

    def __init__(self, console: Console, statistic: str) -> None:
        self.console, self.statistic = console, statistic
        self._records: list[Record] = []
        self._means: list[list[str]] = []

    @property
    def has_rows(self) -> bool:
        return bool(self._records or self._means)

    def _show(self, text: str, style: str = "") -> None:
        self.console.print(Text(printable(text), style))

    def add(self, record: Record) -> None:
        if record["kind"] == "machine":
            threads = (
                f", {record['threads']} thread{'s' * (record['threads'] > 1)}" if "threads" in record else ""
            )
            self._show(
                f"{record['hardware']}{threads}: copies {record['bandwidth'] / 1e9:,.1f} GB/s, "
                f"peaks at {record['peak'] / 1e9:,.0f} GFLOP/s",
                "bold",
            )
            if record["peers"]:
                self._show("peers: " + ", ".join(map(" ".join, record["peers"].items())))
            for name, reason in record["missing"].items():
                self._show(f"missing: {name} ({reason})", "yellow")
        elif record["kind"] == "bench":
            if self._records and self._records[0]["operator"] != record["operator"]:
                self._flush()
            self._records.append(record)

    def finish(self) -> None:
        self._flush()
        if self._means:
            self._show("\ngeometric means", "bold")
            headings = [
                "operator",
                "kernel",
                "type",
                "workloads",
                "ratio",
                "lowest",
                "to accurate peers",
                "of limit",
            ]
            self._columns([headings, *self._means], left={0, 1, 2})
            self._show(LEGEND + "\n", "dim")

    def _columns(self, rows: Sequence[Sequence[str]], left: set[int]) -> None:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        used = [index for index in range(len(widths)) if any(row[index] for row in rows[1:])]
        for row in rows:
            cells = (row[i].ljust(widths[i]) if i in left else row[i].rjust(widths[i]) for i in used)
            self._show("  ".join(cells).rstrip(), "dim" if row is rows[0] else "")

    def _flush(self) -> None:
        records, self._records = self._records, []
        if not records:
            return
        choices = [each["case"].split("/") for each in records]
        shared = [each for each in choices[0] if all(each in others for others in choices)]
        self._show(f"\n{records[0]['operator']} {'/'.join(shared)}", "bold")
        rows = [[*HEADINGS[:-2], *APART.values(), *HEADINGS[-2:]]]
        for record, own in zip(records, choices, strict=True):
            rows.append([" ".join(x.partition(":")[2] for x in own if x not in shared), *self._cells(record)])
        self._columns(rows, left={0, 1, len(rows[0]) - 2, len(rows[0]) - 1})
        peers = [peer for each in records for peer in each["peers"]]
        for name, note in dict.fromkeys((x["name"], x["differs"]) for x in peers if "differs" in x):
            self._show(f"~ {name}: {note}", "dim")
        for name, reason in Counter((x["name"], x["skipped"]) for x in peers if "skipped" in x):
            self._show(f"skipped: {name} ({reason})", "yellow")
        for mean in mean_ratios(records, self.statistic):
            ratios = map(_times, (mean.ratio, mean.lowest, mean.accurate_ratio))
            self._means.append(
                [
                    mean.operator,
                    mean.implementation,
                    mean.data_type,
                    str(mean.workloads),
                    *ratios,
                    f"{mean.share:.0%}",
                ]
            )

    def _cells(self, record: Record) -> list[str]:
        best = fastest_peer(record, self.statistic)
        others = sorted(
            (x for x in record["peers"] if "seconds" in x and x is not best), key=lambda x: x[self.statistic]
        )
        return [
            record["implementation"],
            duration(record[self.statistic]),
            "" if record["spread"] is None else f"{record['spread']:.0%}",
            f"{share_of_limit(record, self.statistic):.0%}",
            _times(ratio(record, self.statistic)),
            *(duration(record[key]) if key in record else "" for key in APART),
            self._peer(best) if best else "",
            ", ".join(map(self._peer, others)),
        ]

    def _peer(self, peer: Record) -> str:
        mark = "~" if "differs" in peer else "" if peer["within"] else f" *{peer_error(peer)}"
        return f"{peer['name']} {duration(peer[self.statistic])}{mark}"


def _times(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}x"
