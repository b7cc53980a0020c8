"""What got worse from one set of results to another."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reports.outcome import Outcome, Record
from reports.results import Results
from reports.speed import duration

DRIFT = 0.1
"""An error has drifted once it has grown by this share of its limit."""

SPREADS = 2
"""The noise of a timing, in interquartile ranges."""

Pair = tuple[Record | None, Record | None]


class Comparison(NamedTuple):
    regressions: dict[str, list[str]]
    """Lines of text under each heading."""
    notes: list[str]
    compared: int


def _pairs(old: Iterable[Record], new: Iterable[Record], name: str = "case") -> list[Pair]:
    """Results of one case meet on the same device where they can, and otherwise in order."""
    sides: defaultdict[tuple[str, ...], tuple[list[Record], list[Record]]] = defaultdict(lambda: ([], []))
    for side, records in enumerate((old, new)):
        for each in records:
            sides[each["operator"], each["implementation"], each[name]][side].append(each)
    pairs: list[Pair] = []
    for olds, news in sides.values():
        moved = []
        for before in olds:
            if after := next((each for each in news if each.get("device") == before.get("device")), None):
                pairs.append((before, after))
                news.remove(after)
            else:
                moved.append(before)
        pairs += itertools.zip_longest(moved, news)
    return pairs


def _kernel(record: Record) -> str:
    device = f" on {record['device']}" if "device" in record else ""
    return f"{record['implementation']} ({record['operator']}){device}"


def _cases(count: int) -> str:
    return f"{count:,} case{'s' * (count != 1)}"


def _status(record: Record | None) -> str | None:
    return record["status"] if record else None


def _new_failures(pairs: list[Pair]) -> list[str]:
    failing = [new for old, new in pairs if new and "failure" in new and not (old and "failure" in old)]
    return [f"{group.title}, such as {group.example['case']}" for group in Outcome.of(failing).failures]


def _lost_coverage(pairs: list[Pair]) -> list[str]:
    lost: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for old, new in pairs:
        if old and old["status"] != "skipped" and _status(new) in (None, "skipped"):
            lost[_kernel(old), f"skipped ({new['reason']})" if new else "not run"].append(old["case"])
    return [
        f"{kernel}: {_cases(len(ids))} now {how}, such as {ids[0]}" for (kernel, how), ids in lost.items()
    ]


def _share(record: Record, limit: float) -> float:
    return record["error"] / max(limit, 1e-30)


def _drift(pairs: list[Pair]) -> Iterator[str]:
    """The worst error of each function and type, over the cases that passed both times."""
    groups: defaultdict[str, list[tuple[Record, Record]]] = defaultdict(list)
    for old, new in pairs:
        if (
            old
            and new
            and all(
                x["status"] == "passed" and None not in map(x.get, ("error", "limit")) for x in (old, new)
            )
        ):
            variant = " ".join(filter(None, [new.get("function"), new.get("data_type")]))
            groups[f"{_kernel(new)}, {variant}"].append((old, new))
    for name, group in groups.items():
        before = max((old for old, _ in group), key=lambda each: _share(each, each["limit"]))
        # Against the old limit where the table changed, or a looser one would hide the drift.
        shares = [
            _share(new, (new if old.get("tolerance") == new.get("tolerance") else old)["limit"])
            for old, new in group
        ]
        after = group[shares.index(max(shares))][1]
        if max(shares) > _share(before, before["limit"]) + DRIFT:
            yield (
                f"{name}: from {before['error']:.3g} of {before['limit']:.3g} to "
                f"{after['error']:.3g} of {after['limit']:.3g} {after.get('unit', '')}, in {after['case']}"
            )


def _conditions(results: Results) -> dict[tuple[str, str], tuple[str, int | None]]:
    return {(x["run"], x["hardware"]): (x["hardware"], x.get("threads")) for x in results["machine"]}


def _slowdowns(old: Results, new: Results, threshold: float, notes: list[str]) -> Iterator[str]:
    """Even the quickest new sample must be slower than the old median, by more than the noise."""
    then, now, unlike = _conditions(old), _conditions(new), 0
    for before, after in _pairs(old["bench"], new["bench"]):
        if not (before and after):
            continue
        same = then.get((before["run"], before["hardware"])) == now.get((after["run"], after["hardware"]))
        if not same or before["device"] != after["device"]:
            unlike += 1
            continue
        noise = max(threshold, SPREADS * max(each["spread"] or 0 for each in (before, after)))
        if after["least"] > before["seconds"] * (1 + noise):
            yield (
                f"{_kernel(after)}: {after['seconds'] / before['seconds']:.2f}x as long, from "
                f"{duration(before['seconds'])} to {duration(after['seconds'])}, in {after['case']}"
            )
    if unlike:
        notes.append(f"the speed of {_cases(unlike)} was not compared: the hardware or the threads differ")


def _survivors(pairs: list[Pair]) -> list[str]:
    return [
        f"{_kernel(new)}: {new['file']}:{new['line']}: {new['after']}"
        for old, new in pairs
        if old and new and (old["outcome"], new["outcome"]) == ("caught", "survived")
    ]


def compare(old: Results, new: Results, threshold: float) -> Comparison:
    """`threshold` is the smallest slow-down that counts, as a share of the old time."""
    pairs, mutants = _pairs(old["case"], new["case"]), _pairs(old["mutant"], new["mutant"], "mutant")
    notes = [f"the old results are incomplete: {each}" for each in old.problems]
    differing = set()
    for option in ("seed", "mode", "tolerances"):
        before, after = (", ".join(sorted({str(run.header[option]) for run in x.runs})) for x in (old, new))
        if before != after:
            differing.add(option)
            notes.append(f"--{option} changed from {before} to {after}")
    drift = list(_drift(pairs))
    if "seed" in differing:
        notes += [f"a larger error, perhaps only from the other data: {each}" for each in drift]
    regressions = {
        "new failures": _new_failures(pairs),
        "lost coverage": _lost_coverage(pairs),
        "accuracy drift": [] if "seed" in differing else drift,
        "slow-downs": list(_slowdowns(old, new, threshold, notes)),
        "mutants that now survive": _survivors(mutants),
    }
    changes = Counter(filter(None, itertools.starmap(_other_change, pairs)))
    notes += [f"{_cases(count)} {change}" for change, count in changes.items()]
    compared = sum(all(pair) for pair in pairs + mutants)
    return Comparison({name: lines for name, lines in regressions.items() if lines}, notes, compared)


def _other_change(old: Record | None, new: Record | None) -> str | None:
    if old is None or new is None:
        return "added" if new else None
    if "failure" in old and new["status"] != "skipped":
        return "still failing" if "failure" in new else "mended"
    limits = [each.get("tolerance") for each in (old, new)]
    return "judged by another limit" if all(limits) and limits[0] != limits[1] else None
