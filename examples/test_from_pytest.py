"""From your own tests: pytest examples/test_from_pytest.py"""

import numpy as np
import pytest

import kernelvet as kv

pytest_plugins = ["kernelvet.plugin"]


@kv.implementation("activation", dtypes=["float32"], only={"function": ["logistic"]})
def my_sigmoid(src):
    return 1 / (1 + np.exp(-src))


test_my_sigmoid = kv.suite(my_sigmoid)  # A test for each case.


def test_a_shortcut_is_caught_unless_the_limits_are_relaxed():
    @kv.implementation("activation", dtypes=["float32"], only={"function": ["logistic"]})
    def by_tanh(src):
        return (1 + np.tanh(src / 2)) / 2

    with pytest.raises(kv.CheckFailed, match="not accurate enough"):
        kv.check(by_tanh)
    kv.check(by_tanh, tolerances="relaxed")
