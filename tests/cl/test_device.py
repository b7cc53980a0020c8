import dataclasses
import multiprocessing

import pytest

from implementations.cl import device
from implementations.cl.device import choose_device, list_devices
from implementations.cl.scheduler import get_scheduler
from validation.errors import DeviceError


def test_a_device_is_chosen_by_index_name_or_environment(monkeypatch):
    monkeypatch.delenv("KERNELVET_DEVICE", raising=False)
    default = choose_device()
    assert default.kind != "simulator"
    assert choose_device(default.index) is choose_device(default.name[2:].upper()) is default
    assert get_scheduler(str(default.index)) is get_scheduler()
    monkeypatch.setenv("KERNELVET_DEVICE", "abacus")
    with pytest.raises(DeviceError, match="unknown OpenCL device 'abacus'"):
        choose_device()


def test_a_broken_gpu_is_passed_over_and_explained(monkeypatch):
    monkeypatch.delenv("KERNELVET_DEVICE", raising=False)
    working = choose_device()
    broken = dataclasses.replace(working, name="Broken", platform="other", kind="gpu", address=(99, 0))
    monkeypatch.setattr(device, "_discover", lambda: (broken, working))
    assert choose_device() is working
    with pytest.raises(DeviceError, match=r"(?s)Broken does not work.*pocl-opencl-icd"):
        choose_device("broken")


def test_a_simulator_is_no_default(monkeypatch):
    monkeypatch.delenv("KERNELVET_DEVICE", raising=False)
    simulator = dataclasses.replace(list_devices()[0], kind="simulator")
    monkeypatch.setattr(device, "_discover", lambda: (simulator,))
    with pytest.raises(DeviceError, match="No OpenCL device"):
        choose_device()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_an_error():
    def child():
        with pytest.raises(DeviceError, match="spawn"):
            get_scheduler()

    get_scheduler()
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
