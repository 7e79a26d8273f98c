"""Options, reports and errors."""

import importlib.metadata
import logging
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nninfer


def test_the_wheel_has_the_librarys_version_and_its_types():
    assert importlib.metadata.version("nninfer") == nninfer.__version__
    assert {"py.typed", "_native.pyi"} <= {
        file.name for file in importlib.metadata.files("nninfer")
    }


def test_each_failure_has_its_class(root, tmp_path):
    xor = root / "models/xor.yaml"
    with pytest.raises(OSError, match="missing.onnx"):
        nninfer.Model(tmp_path / "missing.onnx")
    with pytest.raises(nninfer.ModelError, match="m.yaml:2.*'dense'"):
        nninfer.Model("m.yaml", files={"m.yaml": b"input: 2\nlayers: [{type: dnese}]"})
    with pytest.raises(nninfer.ArgumentError, match="f32, tf32, f16"):
        nninfer.Model(xor, precision="half")
    assert nninfer.Model(xor, wait="low-cpu")([1, 0]) == 1
    model = nninfer.Model(xor, device=99)
    with pytest.raises(nninfer.NoDeviceError):
        model([1, 0])


def test_a_path_may_be_any_bytes(root, tmp_path):
    path = tmp_path / "mod\udce8le é.yaml"
    path.write_bytes((root / "models/xor.yaml").read_bytes())
    assert nninfer.Model(path, device="reference")([1, 0]) == 1


def test_the_strategy_shows_in_the_plan_and_the_log(root, tmp_path, caplog):
    model = nninfer.Model(root / "models/xor.yaml", strategy="layered", cache_dir=tmp_path)
    with caplog.at_level(logging.INFO, "nninfer"):
        assert model.explain(1)["dispatches"] == 2
    assert "layered" in caplog.text
    assert model.verify(1)["passed"]
    assert list(tmp_path.glob("programs/*"))


def test_half_weights_and_tensors_cost_a_little(root, images, scores):
    model = nninfer.Model(root / "models/mlp.yaml", precision="f16", half_tensors=True)
    result = model(images)
    assert result.dtype == np.float16
    assert model.explain(8)["precision"] == "f16"
    assert_allclose(result, scores, atol=1e-2)


def test_several_devices_share_a_call(root, images, scores, caplog):
    devices = [device for device in nninfer.devices() if device.kind == "cpu"][:2]
    model = nninfer.Model(root / "models/mlp.yaml", device=[device.index for device in devices])
    with caplog.at_level(logging.INFO, "nninfer"):
        result = model(np.tile(images, (512, 1)))
    assert_allclose(result, np.tile(scores, (512, 1)), atol=1e-5)
    assert [device.name in caplog.text for device in devices] == [True, True]


def test_a_resident_kernel_serves_calls_or_the_log_says_why_not(root, caplog):
    devices = sorted(nninfer.devices(), key=lambda device: not device.runs_on_caller)
    with nninfer.Model(root / "models/xor.yaml", device=devices[-1].index, resident=True) as model:
        assert [model([1, bit]).item() for bit in (0, 1, 0)] == [1, 0, 1]
        assert model.explain(1)["resident"]
    with nninfer.Model(root / "models/xor.yaml", device=devices[0].index, resident=True) as model:
        assert model([1, 0]) == 1
    assert "no kernel can be resident" in caplog.text


def test_after_preparing_no_size_compiles(root):
    model = nninfer.Model(root / "models/xor.yaml", cache_dir="")
    events = []
    model([[1, 0]] * 4, on_event=events.append)
    assert "compile" in [event.kind for event in events]
    model.prepare(4)
    events.clear()
    assert model([[1, 0]] * 100, on_event=events.append).tolist() == [[1]] * 100
    assert [event.kind for event in events if event.kind != "layer"] == ["start", "done"]


def test_the_doctor_says_what_to_install(tmp_path):
    script = "import nninfer; report = nninfer.doctor(); print(report['works'], report['advice'])"
    hidden = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=hidden, text=True)
    assert printed.startswith("False ") and "driver" in printed
