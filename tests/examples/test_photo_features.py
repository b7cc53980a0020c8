import runpy
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from PIL import Image

import kernelvet as kv
from validation.datasets.pictures import read_picture, sample_photo

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "photo_features.py")


@pytest.fixture
def run_example(monkeypatch, tmp_path):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [EXAMPLE, *map(str, arguments), "--out", str(tmp_path / "out")])
        runpy.run_path(EXAMPLE, run_name="__main__")
        return [
            np.asarray(Image.open(tmp_path / "out" / f"{name}.png")) for name in ("edges", "corners", "hog")
        ]

    return run


def test_it_saves_three_pictures_of_the_photograph(run_example):
    for picture in run_example():
        assert picture.shape[:2] == (600, 512)
        assert picture[..., 0].std() > 20


def test_a_large_picture_is_scaled_down(run_example, tmp_path):
    Image.open(sample_photo()).resize((2400, 400)).save(tmp_path / "wide.png")
    assert {picture.shape[:2] for picture in run_example(tmp_path / "wide.png")} == {(200, 1200)}


def test_a_missing_picture_is_named(run_example, tmp_path, capsys):
    with pytest.raises(SystemExit):
        run_example(tmp_path / "absent.jpg")
    assert "absent.jpg" in capsys.readouterr().err


def test_only_counters_leave_the_device_and_the_features_are_the_references(monkeypatch):
    find_features, grey = runpy.run_path(EXAMPLE)["find_features"], read_picture(sample_photo())
    on_device, copy, fetched = kv.to_device(grey), cl.enqueue_copy, []

    def recording_copy(queue, target, source, **options):
        fetched.append(target.nbytes if isinstance(target, np.ndarray) else 0)
        return copy(queue, target, source, **options)

    monkeypatch.setattr(cl, "enqueue_copy", recording_copy)
    found = find_features(on_device)
    assert max(fetched) == 4

    for name, expected in find_features(grey, backend="reference").items():
        assert len(expected) > 30
        np.testing.assert_allclose(kv.to_host(found[name]), expected, atol=1e-4, err_msg=name)
