import pytest

MACHINE = {
    "kind": "machine",
    "hardware": "X",
    "threads": 1,
    "bandwidth": 1e9,
    "peak": 1e9,
    "peers": {},
    "missing": {},
}


@pytest.fixture
def compared(saved, command):
    def compare(old, new, *options, **header):
        done = command("compare", saved.run("old", old), saved.run("new", new, **header), *options)
        return done.exit_code, done.output

    return compare


def timed(saved, seconds, spread=0.01, threads=1):
    names = {"operator": "activation", "implementation": "cpu", "case": "shape:1", "data_type": "float32"}
    figures = {"seconds": seconds, "least": 0.98 * seconds, "spread": spread, "samples": 9, "bytes": 8}
    limits = {"copy_seconds": 1e-6, "limit_seconds": 1e-6, "build_seconds": 0, "peers": []}
    place = {"device": "CPU", "hardware": "X", "clock": "wall", "settings": {}}
    return [
        MACHINE | {"threads": threads},
        saved.case(),
        {"kind": "bench", **names, **figures, **limits, **place},
    ]


def test_a_run_equals_itself_failures_and_all(saved, command):
    done = command("compare", saved.sample, saved.sample)
    assert done.exit_code == 0 and "2 cases still failing" in done.output


@pytest.mark.parametrize(
    ("change", "status", "text"),
    [
        ({"status": "failed"}, 1, "new failures"),
        ({"status": "crashed"}, 1, "new failures"),
        ({"status": "skipped"}, 1, "1 case now skipped (no device)"),
        ({"case": "other"}, 1, "1 case now not run"),
        ({"error": 2.0}, 1, "from 1 of 4 to 2 of 4 ULP"),
        ({"error": 2.0, "limit": 8192.0, "tolerance": "8192 ULP"}, 1, "accuracy drift"),
        ({"error": 1.1}, 0, "NO REGRESSION"),
        ({"error": 0.0}, 0, "NO REGRESSION"),
        ({"device": "GPU"}, 0, "NO REGRESSION"),
    ],
)
def test_a_change_of_one_case(saved, compared, change, status, text):
    found, output = compared([saved.case()], [saved.case(**change)])
    assert found == status and text in output


def test_other_data_is_no_drift(saved, compared):
    status, output = compared([saved.case()], [saved.case(error=2.0)], seed=1)
    assert status == 0 and "a larger error" in output


def test_devices_are_told_apart(saved, compared):
    old = [saved.case(status="failed", device="A"), saved.case(device="B"), saved.case(device="C")]
    status, output = compared(old, [saved.case(status="failed", device="B"), saved.case(device="A")])
    assert status == 1 and "new failures" in output and "on C: 1 case now not run" in output


@pytest.mark.parametrize(
    ("new", "options", "status"),
    [
        ({"seconds": 1.5}, [], 1),
        ({"seconds": 1.05}, [], 0),
        ({"seconds": 0.5}, [], 0),
        ({"seconds": 1.5, "spread": 0.4}, [], 0),
        ({"seconds": 1.5, "threads": 2}, [], 0),
        ({"seconds": 1.5}, ["--threshold", "60"], 0),
    ],
)
def test_only_a_slow_down_beyond_the_noise_counts(saved, compared, new, options, status):
    found, output = compared(timed(saved, 1.0), timed(saved, **new), *options)
    assert found == status and ("1.50x as long" in output) == bool(status)


def test_unfinished_new_results_are_no_pass(saved, compared):
    assert compared([saved.case()], [saved.case()], end=False)[0] == 2


def test_results_with_nothing_in_common_are_no_pass(saved, compared):
    assert compared([], [saved.case()])[0] == 2


def test_a_mutant_that_is_no_longer_caught(saved, command, tmp_path):
    (tmp_path / "new.jsonl").write_text(saved.sample.read_text().replace('"caught"', '"survived"'))
    done = command("compare", saved.sample, "new.jsonl")
    assert done.exit_code == 1 and "relu.cl:3: if (i <= count)" in done.output
