import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import kernelvet as kv
from validation.case import Case, parse_case_id
from validation.catalogue import find_operator, operators
from validation.datasets.algebra import Scope
from validation.datasets.fills import FILLS
from validation.datasets.pictures import read_picture
from validation.tensor import PLAIN_TYPES

seeded = settings(derandomize=True, deadline=None)


def test_product_zip_and_join():
    dataset = kv.axes(a=[1, 2]) * kv.zipped(b="xy", c=[3, 4]) + kv.axes(a=[9])
    assert ["".join(map(str, row.values())) for row in dataset.rows()] == ["1x3", "1y4", "2x3", "2y4", "9"]
    with pytest.raises(kv.UsageError, match="same length"):
        kv.zipped(a=[1], b=[1, 2])


@seeded
@given(st.lists(st.integers(1, 30), min_size=1, max_size=4))
def test_a_mix_holds_every_value_of_every_axis(lengths):
    rows = kv.mix(**{f"axis{number}": range(n) for number, n in enumerate(lengths)}).rows()
    assert len(rows) == max(lengths)
    assert [len({row[name] for row in rows}) for name in rows[0]] == lengths


def test_narrowing_comes_before_sampling():
    rows = kv.mix(function="abcdefgh", shape=range(8), a=[1, 2]).rows(Scope({"function": "c"}, {"a": [7]}))
    assert sorted(tuple(row.values()) for row in rows) == [("c", shape, 7) for shape in range(8)]


def test_the_deal_never_changes():
    assert [row["a"] for row in kv.mix(a=range(6)).rows()] == [1, 4, 0, 5, 2, 3]


@pytest.mark.parametrize("operator", operators().values(), ids=operators())
def test_an_id_is_enough_to_make_its_case_again(operator):
    rows = operator.precommit_cases.rows()
    for row in rows[:: max(1, len(rows) // 12)]:
        case = Case(operator, row, seed=3)
        again = Case(operator, parse_case_id(case.id, rows), seed=3)
        assert (again.id, again.call) == (case.id, case.call)
        if max(info.size for info in case.call.tensors) < 10**4:
            np.testing.assert_equal(again.inputs(), case.inputs())


def test_the_seed_changes_the_data_and_not_the_id():
    first, second = (Case(find_operator("derivative"), {"shape": (9, 9)}, seed) for seed in (0, 1))
    assert first.id == second.id == "shape:9x9" and (first.inputs()[0] != second.inputs()[0]).any()


@pytest.mark.parametrize("data_type", PLAIN_TYPES)
def test_every_fill_fills_every_type(data_type):
    for name in FILLS.keys() - {"every"}:
        for shape in [(1,), (2, 3, 5)]:
            values = kv.Input(shape, data_type, name).values(
                np.random.default_rng(0), kv.TensorInfo(shape, data_type)
            )
            assert (values.shape, values.dtype) == (shape, data_type), name


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", "I;16", "CMYK"])
def test_a_picture_reads_the_same_however_it_was_saved(mode, tmp_path):
    grey = np.arange(256, dtype=np.uint8).reshape(8, 32)
    image = (
        Image.fromarray(grey.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(grey).convert(mode)
    )
    path = tmp_path / f"my é picture.{'tif' if mode == 'CMYK' else 'png'}"
    image.save(path)
    np.testing.assert_array_equal(read_picture(path), grey)


def test_a_picture_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (30, 10)).save(tmp_path / "phone.jpg", exif=exif)
    assert read_picture(tmp_path / "phone.jpg").shape == (30, 10)


def test_a_picture_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "vast.pgm").write_bytes(b"P5 9000 9000 255\n")
    with pytest.raises(kv.UsageError, match="67,108,864"):
        read_picture(tmp_path / "vast.pgm")
