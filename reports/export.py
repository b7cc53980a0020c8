"""Results for other programs: CSV and JUnit XML."""

import re
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree

from reports.frames import KEY, bench_frame, frame
from reports.outcome import Record, describe_failure
from reports.results import Results

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ELEMENTS = {"failed": "failure", "crashed": "error"}


def _inert(cell: Any) -> Any:
    """A spreadsheet would evaluate text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def csv_text(results: Results) -> str:
    """A row for each case, with its speed if it was timed; for a run of `mutate`, a row for each mutant."""
    table = frame(results, "mutant" if results["mutant"] and not results["case"] else "case")
    if results["bench"]:
        speed = bench_frame(results).drop(columns=["data_type", "device"])
        table = table.merge(speed.rename(columns={"seconds": "median_seconds"}), "left", [*KEY, "run"])
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(_inert)
    return table.to_csv(index=False, lineterminator="\r\n")


def _element(
    parent: ElementTree.Element, tag: str, text: str = "", **attributes: object
) -> ElementTree.Element:
    def legal(value: object) -> str:
        return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], str(value))

    element = ElementTree.SubElement(parent, tag, {name: legal(value) for name, value in attributes.items()})
    element.text = legal(text)
    return element


def _test_case(suite: ElementTree.Element, record: Record, place: str) -> None:
    classname = f"{record['operator']}.{record['implementation']}"
    seconds = f"{record.get('seconds', 0):.6f}"
    case = _element(suite, "testcase", classname=classname, name=record["case"] + place, time=seconds)
    if record["status"] == "skipped":
        _element(case, "skipped", message=record["reason"])
    elif record["status"] != "passed":
        _element(
            case, _ELEMENTS[record["status"]], describe_failure(record), message=record["failure"]["cause"]
        )


def _whole_run(suite: ElementTree.Element, results: Results) -> None:
    """What no single case shows. Without it, CI would call an incomplete run green."""
    complete = _element(suite, "testcase", classname="kernelvet", name="complete")
    if problems := results.problems + ["nothing was checked"] * (results.outcome.exit_status == 2):
        _element(complete, "error", "\n".join(problems), message=problems[0])
    if (score := results.outcome.mutation_score) is not None:
        mutation = _element(suite, "testcase", classname="kernelvet", name="mutation score")
        if results.outcome.exit_status == 1 and not results.outcome.failures:
            survivors = [each["mutant"] for each in results["mutant"] if each["outcome"] == "survived"]
            _element(mutation, "failure", "\n".join(survivors), message=f"only {score:.1%} were caught")


def junit_text(results: Results) -> str:
    """A suite for each kernel and device."""
    kernels: defaultdict[tuple[str, str], defaultdict[str, list[Record]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for record in results["case"]:
        kernels[record["operator"], record["implementation"]][record.get("device", "")].append(record)
    root = ElementTree.Element("testsuites", name="kernelvet")
    for kernel, devices in kernels.items():
        for device, records in devices.items():
            place = f" on {device}" if device and len(devices.keys() - {""}) > 1 else ""
            suite = _element(root, "testsuite", name=".".join(kernel) + (f" on {device}" if device else ""))
            for each in records:
                _test_case(suite, each, place)
    if results.exit_status == 2 or results.problems or results["mutant"]:
        _whole_run(_element(root, "testsuite", name="kernelvet"), results)
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in [root, *root]:
        element.attrib |= {name: str(sum(1 for _ in element.iter(tag))) for name, tag in counted.items()}
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode")
