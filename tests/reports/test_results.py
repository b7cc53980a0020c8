import contextlib
import csv
import json
import math
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kernelvet as kv
from reports import html
from reports.comparison import compare
from reports.export import csv_text, junit_text
from reports.ownership import is_ours
from reports.results import Results


def test_a_file_of_format_1_still_opens(saved, command, tmp_path):
    cases = kv.read_results(saved.sample)
    assert cases["status"].tolist() == ["passed", "failed", "crashed", "skipped", "passed", "passed"]
    assert cases.attrs == {"verdict": "Failed", "problems": []}
    assert kv.read_results(saved.sample, kind="bench")["ratio"].item() == pytest.approx(5.49 / 0.987, 0.01)
    assert kv.read_results(saved.sample, kind="peer")["within"].tolist() == [False]
    assert kv.read_results(saved.sample, kind="mutant")["outcome"].tolist() == ["caught", "survived"]
    assert command("report", saved.sample).exit_code == 1
    page = tmp_path / "kernelvet-report" / "index.html"
    assert is_ours(page)
    for part in (
        "Roofline",
        "Error over input",
        "the vector tail",
        "--kernel relu_no_tail",
        "50.0%",
        "left out",
    ):
        assert part in page.read_text()


def test_an_infinite_error_is_not_a_missing_one(saved):
    errors = kv.read_results(saved.run("a", [saved.case("1", "failed"), saved.case("2", "skipped")]))["error"]
    assert math.isinf(errors[0]) and math.isnan(errors[1])


def test_a_status_alone_decides_and_later_additions_are_ignored(saved, command):
    bare = {
        "kind": "case",
        "operator": "o",
        "implementation": "i",
        "case": "c",
        "status": "failed",
        "new": [1],
    }
    assert command("report", saved.run("a", [saved.case(), bare, {"kind": "from_the_future"}])).exit_code == 1


@pytest.mark.parametrize("how", [{"end": False}, {"planned": 2}])
def test_an_unfinished_run_never_reads_as_passed(saved, command, tmp_path, how):
    run = saved.run("a", [saved.case()], **how)
    done = command("report", run, "--junit", "junit.xml")
    assert done.exit_code == 2 and "INCOMPLETE" in done.output
    assert "<h1>Incomplete</h1>" in (run / "index.html").read_text()
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("errors") == "1"
    with pytest.warns(UserWarning, match="incomplete"):
        assert len(kv.read_results(run)) == 1


@pytest.mark.parametrize("statuses", [[], ["skipped"]])
def test_a_run_that_compared_nothing_says_so(saved, command, statuses):
    run = saved.run("a", [saved.case(status=each) for each in statuses])
    assert command("report", run, "--csv", "a.csv", "--junit", "a.xml").exit_code == 2
    assert "<h1>Nothing was checked</h1>" in (run / "index.html").read_text()


@pytest.mark.parametrize(
    ("shards", "problems"),
    [
        ("1A 2A 3A", []),
        ("1A 2B 3A", []),
        ("1A 2A 3A 1B 2B 3B", []),
        ("1A 3A", ["shard 2 of 3 is missing"]),
        ("2A", ["shards 1, 3 of 3 are missing"]),
        ("1A 2A 2B 3A", ["shard 2 of 3 is repeated"]),
        ("1A 2A 3A 1A 2A 3A", [f"shard {number} of 3 is repeated" for number in (1, 2, 3)]),
    ],
)
def test_shards_must_add_up(saved, shards, problems):
    for number, (shard, device) in enumerate(shards.split()):
        saved.run(f"all/{number}", [saved.case(shard, device=device)], shard=[int(shard), 3], selection="s")
    results = Results([saved.root / "all"])
    assert (results.problems, results.exit_status) == (problems, 2 * bool(problems))
    assert len(results["case"]) == len(shards.split())


@pytest.mark.parametrize("other", [{"selection": "t"}, {"seed": 1}, {"tolerances": "relaxed"}])
def test_shards_of_different_runs_do_not_complete_each_other(saved, other):
    first = saved.run("a", [saved.case()], shard=[1, 2], selection="s")
    second = saved.run("b", [saved.case()], **{"shard": [2, 2], "selection": "s"} | other)
    assert len(Results([first, second]).problems) == 2


def test_a_run_that_is_named_twice_counts_once_and_like_names_stay_apart(saved):
    first, second = (saved.run(f"{device}/out", [saved.case()]) for device in "ab")
    assert kv.read_results(first, second, first / "results.jsonl")["run"].tolist() == ["a/out", "b/out"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "has format 2"),
        ('"format": 1', '"other": 1', "line 1: not a kernelvet result"),
        ('"status": "failed"', '"status": "fine"', "record 4 has 'status', which must be passed or failed"),
        ('"case": "function', '"name": "function', "record 3 lacks 'case'"),
        ('{"kind": "contract"', '{"kind" "contract"', "line 2: not a kernelvet result"),
    ],
)
def test_damage_is_named(saved, tmp_path, old, new, message):
    (tmp_path / "results.jsonl").write_text(saved.sample.read_text().replace(old, new, 1))
    with pytest.raises(kv.UsageError, match=message):
        kv.read_results(tmp_path)


@settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data(), st.sampled_from([None, "", "x", -1, 0, 1e308, 10**400, math.nan, True, [], [[]], {}, ...]))
def test_any_damaged_field_gives_a_report_or_a_clear_error(saved, tmp_path, data, value):
    records = parent = [json.loads(line) for line in saved.sample.read_text().splitlines()]
    key = data.draw(st.sampled_from(range(len(records))))
    while isinstance(inner := parent[key], dict | list) and inner:
        parent, key = (
            inner,
            data.draw(st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner)))),
        )
    if value is ...:
        del parent[key]
    else:
        parent[key] = value
    (tmp_path / "results.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    results = None
    with contextlib.suppress(kv.UsageError):
        results = Results([tmp_path])
    if results:
        assert html.render(results) and csv_text(results) and junit_text(results)
        assert compare(results, results, 0.1).compared


def test_exports_keep_hostile_text_as_text(saved, command, tmp_path):
    done = command("report", saved.hostile_run(), "--csv", "new/a.csv", "--junit", "a.xml")
    assert done.exit_code == 1 and "\x1b" not in done.output
    with (tmp_path / "new" / "a.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 6 and all(row["operator"].startswith("'=1+1") for row in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert float(rows[1]["worst_input"]) < 0 and float(rows[5]["ratio"]) > 0
    root = ElementTree.parse(tmp_path / "a.xml").getroot()
    assert [root.get(name) for name in ("failures", "errors", "skipped")] == ["1", "1", "1"]
    assert "<img src=x" in root.find(".//failure").text


@pytest.mark.parametrize(
    "options",
    [
        ["--csv", "a/results.jsonl"],
        ["--junit", "link"],
        ["--csv", "a/index.html"],
        ["--csv", "x", "--junit", "./x"],
        ["--out", "site"],
    ],
)
def test_neither_inputs_nor_other_peoples_files_are_overwritten(saved, command, tmp_path, options):
    (tmp_path / "link").symlink_to(saved.run("a", [saved.case()]) / "results.jsonl")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.html").write_text("mine")
    before = {each: each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()}
    with pytest.raises(kv.UsageError, match="choose another"):
        command("report", "a", *options)
    assert before == {each: each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()}


def test_a_page_that_cannot_be_finished_leaves_the_old_one(saved, monkeypatch):
    run = saved.run("a", [saved.case()])
    html.write_report([run], run / "index.html")
    before = {each: each.read_bytes() for each in run.iterdir()}
    monkeypatch.setattr(html, "render", lambda results: "half a page\ud800")
    with pytest.raises(UnicodeError):
        html.write_report([run], run / "index.html")
    assert before == {each: each.read_bytes() for each in run.iterdir()}
