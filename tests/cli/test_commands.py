"""The commands, as users run them."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT.parent / "shared" / "golden"

RELU = """
import numpy as np
import kernelvet as kv

@kv.implementation("activation", dtypes=["float32", "float16"], only={"function": ["relu"]})
def my_relu(src):
    return %s
"""

OPERATOR = """import kernelvet as kv

@kv.operator(data_types=["float32"], tolerance=[kv.Row(kv.Ulps(1), "")])
def half(src):
    return %s

kv.implementation("half")(lambda src: src / 2)
"""


def records(folder, kind="case"):
    lines = (folder / "results.jsonl").read_text().splitlines()
    return [each for each in map(json.loads, lines) if each["kind"] == kind]


def test_a_run_writes_results_and_a_report_from_any_folder(cli, tmp_path):
    for package in ("reports", "validation"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "conftest.py").write_text("raise SystemExit('read')")
    done = cli("run", "derivative", "-j2", env={"PYTEST_ADDOPTS": "--nonsense"})
    assert done.returncode == 0, done.output
    out = tmp_path / "kernelvet-report"
    assert records(out, "run")[0]["format"] == 1 and (out / "index.html").exists()
    cases = records(out)
    assert {(each["implementation"], each["status"]) for each in cases} == {
        (name, "passed") for name in ("cpu", "cl", "validate")
    }
    assert any("600x512/fill:photo" in each["case"] for each in cases)
    assert records(out, "end")[0]["planned"] == len(cases)


def test_help_loads_nothing_heavy():
    code = "import sys, kernelvet.cli; sys.exit(bool({'numpy', 'pytest', 'rich'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@pytest.mark.skipif(not GOLDEN.exists(), reason="the independent vectors are not beside this checkout")
def test_the_independent_vectors_pass_everywhere(cli, tmp_path):
    done = cli("vectors", "check", GOLDEN)
    assert done.returncode == 0, done.output
    cases = records(tmp_path / "kernelvet-report")
    assert {each["status"] for each in cases} == {"passed"}
    ran = {
        name: {(x["operator"], x["case"]) for x in cases if x["implementation"] == name}
        for name in ("reference", "cpu", "cl")
    }
    assert (
        ran["cpu"]
        == ran["cl"]
        == {each for each in ran["reference"] if each[0] != "windows"}
        != ran["reference"]
    )


def test_a_failure_comes_with_a_command_and_a_script_that_repeat_it(cli, tmp_path):
    (tmp_path / "my kernels.py").write_text(RELU % "np.fmax(src, 0)")
    assert cli("check", "my kernels.py", "--seed", 7).returncode == 1
    out = tmp_path / "kernelvet-report"
    failure = next(each["failure"] for each in records(out) if "smallest" in each.get("failure", ()))
    before = (out / "results.jsonl").read_bytes()
    again = cli(*shlex.split(failure["command"])[1:])
    assert (
        again.returncode == 1 and "got 0" in again.output and (out / "results.jsonl").read_bytes() == before
    )
    script = subprocess.run(
        [sys.executable, next(out.glob("reproduce_*.py"))], capture_output=True, text=True
    )
    assert script.returncode == 1 and "expected nan, got 0" in script.stderr


@pytest.mark.parametrize("kind", ["kernel convolution", "opencl relu", "operator softsign"])
def test_new_writes_something_that_passes_and_overwrites_nothing(kind, cli):
    wrote = cli("new", *kind.split())
    checked = cli(*shlex.split(wrote.stdout.split("next: kernelvet ")[1]), "-k", "not 9x")
    assert checked.returncode == 0, checked.output
    assert cli("new", *kind.split()).returncode == 2


def test_users_pictures_become_cases(cli, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "my photo.png")
    Image.fromarray(pixels[:9]).save(tmp_path / "b.jpg")
    done = cli(
        "run", "derivative", "--backend", "cpu", "--image", "my photo.png", "b.jpg", "-k", "png or jpg"
    )
    assert done.returncode == 0, done.output
    cases = {each["case"].partition("shape:")[2] for each in records(tmp_path / "kernelvet-report")}
    assert cases == {"40x56/fill:my_photo.png", "9x56/fill:b.jpg"}


def test_a_sweep_finds_a_single_wrong_input(cli, tmp_path):
    (tmp_path / "k.py").write_text(RELU % "np.where(src == np.float32(1234.5677), 0, np.maximum(src, 0))")
    assert cli("check", "k.py").returncode == 0
    done = cli("sweep", "k.py", "-k", "0x44000000 or float16")
    assert (
        done.returncode == 1 and "1 of 67,108,864 inputs" in done.output and "src = 1234.5677" in done.output
    )
    assert [each["elements"] for each in records(tmp_path / "kernelvet-report")] == [2**26, 2**16]


def test_mutate_tells_caught_surviving_and_equivalent_mutants_apart(cli, tmp_path):
    cli("new", "opencl", "relu")
    (tmp_path / "relu.cl").write_text(
        "float unused(float x);\n"
        "static float never_called(float x) { return x + 1; }\n"
        "__kernel void my_relu(__global const float *src, __global float *dst) {\n"
        "    int i = get_global_id(0), unread = 5;\n"
        "    if (i == 99999999) return;\n"
        "    dst[i] = src[i] < 0.0f ? 0.0f : src[i];\n"
        "}\n"
    )
    listed = tmp_path / "equivalent.toml"
    for mistake, says in [("['why'", "line 1"), ("'relu.cl' = ['`<`']", "must stand under")]:
        listed.write_text(mistake + "\n")
        done = cli("mutate", "check_relu.py", "-j1")
        assert done.returncode == 2 and says in done.output
    listed.write_text("['Either side of 0 gives a zero']\n'relu.cl' = ['src[i] `<` 0.0f']\n")
    done = cli("mutate", "check_relu.py", "-j1")
    found = {each["after"]: each["outcome"] for each in records(tmp_path / "kernelvet-report", "mutant")}
    assert found["int i = get_global_id(1), unread = 5;"] == found["if (i != 99999999) return;"] == "caught"
    assert found["int i = get_global_id(0), unread = 6;"] == "equivalent"
    assert found["dst[i] = src[i] <= 0.0f ? 0.0f : src[i];"] == "equivalent"
    assert found["dst[i] = src[i] < 1.0f ? 0.0f : src[i];"] == "caught"
    assert found["if (i == 100000000) return;"] == "survived" and done.returncode == 1
    assert not any("never_called" in line for line in found)


@pytest.mark.sanitize
def test_mutate_shows_survivors_to_the_sanitizer(cli, tmp_path):
    cli("new", "opencl", "relu")
    (tmp_path / "relu.cl").write_text(
        "__kernel void my_relu(__global const float *src, __global float *dst) {\n"
        "    float held[2];\n"
        "    for (int k = 0; k < 1; k++) held[k] = src[get_global_id(0) + k];\n"
        "    dst[get_global_id(0)] = held[0] < 0 ? 0 : held[0];\n"
        "}\n"
    )
    done = cli("mutate", "check_relu.py", "-j1", "-k", "relu.cl:3:23")
    (mutant,) = records(tmp_path / "kernelvet-report", "mutant")
    assert done.returncode == 0 and "k <= 1" in mutant["after"]
    assert mutant["caught_by"].endswith("--sanitize")


def test_exported_vectors_judge_the_files_that_come_back(cli, tmp_path):
    assert cli("vectors", "export", "derivative", "--raw", "-k", "x33 or x17/", "--out", "v").returncode == 0
    assert cli("vectors", "check", "v", "--backend", "reference,cpu").returncode == 0
    assert cli("vectors", "export", "derivative", "--out", "v").returncode == 2
    assert cli("vectors", "check", "v", "--outputs", "v").returncode == 1

    back = tmp_path / "back" / "derivative"
    back.mkdir(parents=True)
    for path in (tmp_path / "v" / "derivative").glob("*.expected.bin"):
        (back / path.name.replace(".expected", "")).write_bytes(path.read_bytes())
    assert cli("vectors", "check", "v", "--outputs", "back").returncode == 0
    (np.fromfile(back / "000.gy.bin", "<i2") + 1).tofile(back / "000.gy.bin")
    done = cli("vectors", "check", "v", "--outputs", "back")
    assert done.returncode == 1 and "off by one" in done.output


def test_list_help_and_the_docs_agree(cli):
    import kernelvet as kv

    assert cli("list", "phase").stdout.strip() == kv.operators.phase.__doc__.strip()
    assert cli("list", "--all").stdout == (ROOT / "docs" / "operators.md").read_text(), (
        "kernelvet list --all > docs/operators.md"
    )


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("run convolusion", "did you mean 'convolution'"),
        ("run --backend cpuu", "did you mean 'cpu'"),
        ("run --mode nigthly", "did you mean 'nightly'"),
        ("run phase --device nonesuch", "unknown OpenCL device"),
        ("run phase --tolerances relaxd", "did you mean 'relaxed'"),
        ("run phase -k nonesuch", "no case matches"),
        ("run phase -k '(('", "-k"),
        ("run phase --case phase_type:signd", "did you mean 'signed'"),
        ("run phase --shard 3/2", "I/N"),
        ("run phase --image k.py", "cannot read the picture"),
        ("run activation --image a/p.png", "an operator that takes pictures"),
        ("run sobel --image a/p.png b/p.png", "the same file name"),
        ("run phase --host -oProxyCommand=x", "--host takes"),
        ("run phase --out k.py", "cannot write"),
        ("runn", "run"),
        ("check missing.py", "not a file"),
        ("check empty.py", "has @kv.implementation"),
        ("check broken.py", "broken.py, line 2: NameError"),
        ("check k.py --kernel my_rleu", "did you mean 'my_relu'"),
        ("check k.py --sanitize", ""),
        ("mutate k.py", "needs an OpenCL kernel"),
        ("sweep convolution", "nothing to sweep"),
        ("vectors check k.py empty.npz", "no vector file"),
        ("vectors check pickled.npz", "no vector file"),
        ("check raising.py", "raising.py, line 5: ZeroDivisionError"),
        ("check misshapen.py", "the reference of half returned float64[1]"),
        ("new kernel sobl", "unknown operator"),
    ],
)
def test_a_usage_error_names_its_cause(arguments, says, cli, tmp_path):
    (tmp_path / "k.py").write_text(RELU % "src")
    (tmp_path / "broken.py").write_text("x = 1\ny = z\n")
    (tmp_path / "raising.py").write_text(OPERATOR % "1 // 0")
    (tmp_path / "misshapen.py").write_text(OPERATOR % "src.ravel()[:1]")
    for name in "ab":
        (tmp_path / name).mkdir()
        Image.new("L", (9, 9)).save(tmp_path / name / "p.png")
    for name in ("empty.py", "empty.npz"):
        (tmp_path / name).touch()
    np.savez(tmp_path / "pickled.npz", cases=np.array({"format": 1}))
    done = cli(*shlex.split(arguments))
    assert done.returncode == 2 and says in done.stderr and "Traceback" not in done.output, done.output
