"""Code that was written for ONNX Runtime."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx_bytes import field, serialize

import nninfer as ort

ABOUT = field(2, "hand") + field(5, 3) + field(14, field(1, "joints") + field(2, "hip,knee"))
MODEL = serialize({"x": ["batch", "n"], "w": [1]}, "y = Mul x w; z = Neg x", "yz", {"w": [2]})
X = np.float32([[1, 2, 3], [4, 5, 6]])


def test_ports_and_metadata_are_as_the_file_declares_them():
    session = ort.InferenceSession(MODEL + ABOUT)
    assert session.get_inputs() == [ort.NodeArg("x", "tensor(float)", ["batch", "n"])]
    assert [port.name for port in session.get_overridable_initializers()] == ["w"]
    assert [port.name for port in session.get_outputs()] == ["y", "z"]
    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.version) == ("hand", 3)
    assert meta.custom_metadata_map == session.model.metadata == {"joints": "hip,knee"}


def test_outputs_come_as_they_are_asked_for():
    session = ort.InferenceSession(MODEL, device="reference")
    assert_array_equal(session.run(None, {"x": X}), [2 * X, -X])
    assert_array_equal(session.run(["z", "y", "z"], {"x": X}), [-X, 2 * X, -X])
    assert_array_equal(session.run(["y"], {"x": X, "w": np.float32([3])}), [3 * X])
    with pytest.raises(ValueError, match="no output 'q'"):
        session.run(["q"], {"x": X})
    with pytest.raises(ValueError, match="no input 'X'"):
        session.run(None, {"x": X, "X": X})


def test_ports_follow_the_options_of_the_model():
    session = ort.InferenceSession(MODEL, device="reference", outputs="z", jacobian="x")
    assert [port.name for port in session.get_outputs()] == ["z", "jacobian"]
    assert_array_equal(session.run(None, {"x": X})[1], [-np.eye(3)] * 2)
    summing = serialize({"x": ["rows", 3], "h": ["rows", 3]}, "g = Add x h; y = Neg g", "yg")
    session = ort.InferenceSession(summing, device="reference", state={"h": "g"})
    assert [port.name for port in session.get_inputs()] == ["x"]
    assert_array_equal([session.run(None, {"x": X}) for _ in range(2)], [[-X], [-2 * X]])


def test_a_classifier_gives_a_dictionary_for_each_row(root):
    case = root / "tests/onnx/cases/sklearn-binary"
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    providers = ["CoreMLExecutionProvider", "CPUExecutionProvider"]
    session = ort.InferenceSession(case / "model.onnx", options, providers=providers)
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_outputs()[1].type == "seq(map(int64,tensor(float)))"
    labels, scores = session.run(
        None, {session.get_inputs()[0].name: np.load(case / "input_X.npy")}
    )
    assert_array_equal(labels, np.load(case / "expected_output_label.npy"))
    expected = np.load(case / "expected_output_probability.npy")
    assert_allclose([[row[0], row[1]] for row in scores], expected, atol=1e-5)


def test_what_cannot_be_honoured_says_so():
    with pytest.raises(ort.ArgumentError, match="cannot honour enable_profiling"):
        ort.InferenceSession(MODEL, ort.SessionOptions(enable_profiling=True))
    with pytest.raises(ort.ArgumentError, match="cannot honour an I/O binding"):
        ort.InferenceSession(MODEL).io_binding()
    with pytest.raises(ort.ArgumentError, match="cannot honour the setting"):
        ort.SessionOptions().add_session_config_entry("session.set_denormal_as_zero", "1")
    with pytest.raises(ort.ModelError, match="Odd is not supported"):
        ort.InferenceSession(serialize({"x": [1]}, "y = Odd x"))
