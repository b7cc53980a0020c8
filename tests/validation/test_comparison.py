"""The judge itself: what it must accept, and what it must never excuse."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelvet as kv
from validation.catalogue import find_operator
from validation.tolerances import Tolerances, load_tolerances
from validation.truth import Truth
from validation.verdict import judge

seeded = settings(derandomize=True, deadline=None)
LARGEST = float(np.finfo(np.float32).max)


def truth_of(function, src, **params):
    operator = find_operator("elementwise_unary" if function in ("exp", "rsqrt", "log") else "activation")
    call = operator.bind([kv.TensorInfo(src.shape, src.dtype)], {"function": function, **params})
    return Truth(operator, call, [src])


def accepts(function, x, got, dtype=np.float32, tolerances=None, **params):
    truth = truth_of(function, np.array([x], dtype), **params)
    return judge(truth, {"dst": np.array([got], dtype)}, tolerances or Tolerances())[0].passed


def moved(value, ulps):
    return (np.array(value, np.float32).view(np.int32) + ulps).view(np.float32)


@seeded
@given(st.floats(-80, 80, width=32))
def test_exp_may_be_three_ulps_off_and_no_more(x):
    exact = np.exp(x)
    assert accepts("exp", x, moved(exact, 1)) and accepts("exp", x, moved(exact, -2))
    assert not accepts("exp", x, moved(exact, 4)) and not accepts("exp", x, moved(exact, -8))


@pytest.mark.parametrize(
    ("function", "x", "got", "verdict"),
    [
        ("relu", np.nan, np.nan, True),
        ("relu", np.nan, 0, False),
        ("relu", np.nan, np.inf, False),
        ("relu", np.inf, np.nan, False),
        ("relu", np.inf, -np.inf, False),
        ("relu", np.inf, LARGEST, False),
        ("relu", LARGEST, np.inf, False),
        ("relu", -1, -0.0, True),
        ("relu", -1, 1e-45, False),
        ("relu", 1e-39, 0, True),
        ("relu", 1.2e-38, 0, False),
        ("exp", -100, 0, True),
        ("exp", -80, 0, False),
        ("exp", 89, LARGEST, False),
        ("exp", 88.7, np.inf, False),
        ("rsqrt", 1e-40, np.inf, True),
        ("rsqrt", 1e-40, 1e19, False),
        ("rsqrt", 1e38, 0, False),
        ("log", 1e-40, -np.inf, True),
        ("swish", -90, 0, True),
        ("swish", -80, 0, False),
        ("soft_relu", 1000, np.inf, False),
    ],
)
def test_special_values(function, x, got, verdict):
    assert accepts(function, x, got) == verdict


def test_half_subnormals_are_kept_and_a_half_rounds_to_nearest():
    assert not accepts("relu", 6e-8, 0, np.float16)
    assert accepts("square", 1.0322265625, 1.0654296875, np.float16)
    assert not accepts("square", 1.0322265625, 1.064453125, np.float16)


def test_the_limit_follows_the_terms_where_a_sum_cancels():
    near_zero = {"a": 0.1, "b": -0.3}
    assert accepts("linear", 3, 0, **near_zero) and not accepts("linear", 3, 1e-6, **near_zero)


def test_a_quantized_result_may_go_either_way_only_beside_a_boundary():
    halves = {"dtype": np.uint8, "src_quant": {"scale": 1}, "dst_quant": {"scale": 4}}
    assert [accepts("identity", 6, got, **halves) for got in range(4)] == [False, True, True, False]
    assert [accepts("identity", 5, got, **halves) for got in range(4)] == [False, True, False, False]


@seeded
@given(st.integers(0, 99_999))
def test_one_wrong_element_in_a_hundred_thousand_fails(at):
    truth = truth_of("relu", np.ones(100_000, np.float32))
    got = truth.expected["dst"].copy()
    got[at] = moved(1, 1)
    verdict = judge(truth, {"dst": got}, Tolerances())[0]
    assert not verdict.passed and list(verdict.deviations.at) == [at]


@pytest.mark.parametrize("function", ["logistic", "tanh", "gelu", "soft_relu", "elu", "exp", "rsqrt", "log"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_zeros_a_constant_and_a_copy_fail(function, dtype):
    src = np.linspace(-4, 4, 50, dtype=dtype)
    for got in (np.zeros_like(src), np.full_like(src, 0.5), src):
        assert not judge(truth_of(function, src), {"dst": got}, Tolerances())[0].passed


TABLE = """# Précision réduite
[[limit]]
operator = "elementwise_unary"
function = ["exp", "log"]
ulps = 100
domain = [-2, 2]
reason = "a table lookup"
"""


@pytest.mark.parametrize("saved", [TABLE.encode(), TABLE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_table_sets_limits_and_domain_for_what_it_names(saved, tmp_path):
    (tmp_path / "my limits.toml").write_bytes(saved)
    table = load_tolerances(tmp_path / "my limits.toml")
    assert accepts("exp", 1, moved(np.e, 99), tolerances=table)
    assert not accepts("exp", 1, moved(np.e, 102), tolerances=table)
    assert not accepts("rsqrt", 1, moved(1, 99), tolerances=table)
    src = np.array([np.nan, -np.inf, 1.5, 2, 3], np.float32)
    (confined,) = table.confine(truth_of("exp", src).call, [src], np.random.default_rng(0))
    assert (np.abs(confined) <= 2).all() and list(confined[2:4]) == [1.5, 2]


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ("ulps", "ulp", "limit 1: unknown key 'ulp'; did you mean 'ulps'"),
        ('"exp"', '"epx"', "did you mean 'exp'"),
        ("_unary", "_unery", "did you mean 'elementwise_unary'"),
        ("100", '"100"', "ulps must be a finite number"),
        ("100", "-1", "ulps must be"),
        ("100", "nan", "ulps must be"),
        ("= 100", "100", "line 5"),
        ("[-2, 2]", "[2, -2]", "domain must be"),
        ("[[limit]]", "[limit]", "double brackets"),
        ("[[limit]]", "[[limits]]", "did you mean 'limit'"),
    ],
)
def test_a_mistyped_table_names_the_key_or_line(before, after, says, tmp_path):
    (tmp_path / "t.toml").write_text(TABLE.replace(before, after), encoding="utf-8")
    with pytest.raises(kv.UsageError) as raised:
        load_tolerances(tmp_path / "t.toml")
    assert says in str(raised.value) and "t.toml" in str(raised.value)
