"""What goes in and what comes out."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nninfer

BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)
XOR = np.array([[0], [1], [1], [0]], np.float32)


def from_text(text, **options):
    return nninfer.Model("m.yaml", files={"m.yaml": text.encode()}, **options)


def test_a_model_describes_itself(mlp):
    assert mlp.name == "fashion-mnist"
    assert [(port.dtype, port.shape) for port in mlp.inputs + mlp.outputs] == [
        (np.float32, (784,)),
        (np.float32, (10,)),
    ]
    assert mlp.labels[9] == "Ankle boot"


def test_the_device_matches_the_reference(mlp, images, scores):
    assert_allclose(mlp(images), scores, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "data",
    [
        BITS,
        BITS.tolist(),
        BITS.astype(np.float64),
        BITS.astype(np.int32),
        BITS.astype(np.uint8),
        BITS.astype(bool),
        BITS.astype(">f4"),
        np.asfortranarray(BITS),
        np.repeat(BITS, 2, axis=0)[::2],
        np.frombuffer(BITS.tobytes(), np.float32).reshape(4, 2),
        np.frombuffer(b"." + BITS.tobytes(), np.float32, offset=1).reshape(4, 2),
        memoryview(BITS),
    ],
)
def test_any_layout_gives_the_same_result(xor, data):
    xor(BITS)  # so that the call below is compared with a clean one
    assert_array_equal(xor(data), XOR, strict=True)


def test_one_row_needs_no_axis_and_none_is_allowed(xor):
    assert xor([1, 0]).tolist() == [1]
    assert xor([[1, 0]]).tolist() == [[1]]
    assert xor(BITS[:0]).shape == (0, 1)


def test_a_call_needs_each_input(xor):
    for inputs in [(), (BITS, BITS)]:
        with pytest.raises(nninfer.ArgumentError, match=f"not {len(inputs)} inputs"):
            xor(*inputs)


def test_a_result_is_the_callers_own(xor):
    data = BITS.copy()
    references = sys.getrefcount(data)
    first = xor(data)
    xor(np.zeros_like(data))
    assert_array_equal(first, XOR)
    assert sys.getrefcount(data) == references


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (BITS.T, r"\(rows, 2\).*not \(2, 4\)"),
        (BITS.ravel(), r"not \(8,\)"),
        (BITS[None], r"not \(1, 4, 2\)"),
        (1.0, r"not \(\)"),
        ([[1, 0], [1]], "not an array"),
        ([["1", "0"]], "not <U1"),
        (BITS * 1j, "not complex"),
        (None, "not object"),
    ],
)
def test_bad_data_is_named_and_the_model_goes_on(xor, data, message):
    xor(BITS)
    with pytest.raises(nninfer.InputError, match=message):
        xor(data)
    assert_array_equal(xor(BITS), XOR)


SEVERAL = """
inputs: {a: 2, n: {shape: [2], type: int32}}
layers:
  - {name: twice, type: add, from: [a, a]}
  - {name: square, type: mul, from: [n, n]}
outputs: [twice, square]
"""


def test_several_ports_go_by_name():
    model = from_text(SEVERAL)
    results = model.run({"n": [[3, 4]], "a": [[1.5, 2]], "other": None})
    assert_array_equal(results["twice"], np.array([[3, 4]], np.float32), strict=True)
    assert_array_equal(results["square"], np.array([[9, 16]], np.int32), strict=True)
    with pytest.raises(nninfer.InputError, match="keys a, n"):
        model.run({"a": BITS})
    with pytest.raises(nninfer.InputError, match=r"'a' is \(4, 2\), 'n' is \(1, 2\)"):
        model.run({"a": BITS, "n": [[3, 4]]})
    with pytest.raises(nninfer.ArgumentError, match="twice, square"):
        model(BITS, BITS)


@pytest.mark.parametrize("value", [2.5, 2**31, np.nan])
def test_an_integer_port_refuses_what_it_cannot_hold(value):
    model = from_text(SEVERAL, outputs="square", device="reference")
    assert model(*[[2.0, 3.0]] * len(model.inputs)).tolist() == [4, 9]
    with pytest.raises(nninfer.InputError, match="cannot hold"):
        model(*[[1, value]] * len(model.inputs))


def test_a_float_port_refuses_what_is_beyond_its_range():
    model = from_text("input: 2\noutputs: [input]", device="reference")
    assert model([np.inf, 1e-60]).tolist() == [np.inf, 0]
    with pytest.raises(nninfer.InputError, match="cannot hold 1e"):
        model([1, 1e39])


def test_an_onnx_export_with_its_side_file(root):
    case = root / "tests/onnx/cases/torch-dynamo-gated-block"
    result = nninfer.Model(case / "model.onnx")(np.load(case / "input_x0.npy"))
    assert_allclose(result, np.load(case / "expected_y0.npy"), atol=1e-5, strict=True)


def test_a_prepared_range_leaves_nothing_to_compile():
    model = from_text("input: [length, 2]\nlayers: [{type: softmax}]")
    name = model.inputs[0].name
    with pytest.raises(nninfer.ArgumentError, match="steps of 1"):
        model.prepare(1, {name: (range(2, 9, 2), 2)})
    model.prepare(range(1, 3), {name: (range(3, 7), 2)})
    events = []
    for shape in [(1, 3, 2), (2, 6, 2), (1, 12, 2)]:
        assert not [event for event in events if event.kind == "compile"]
        result = model(np.zeros(shape, np.float32), on_event=events.append)
        assert_allclose(result, np.full(shape, 0.5))
    assert [event for event in events if event.kind == "compile"]


def test_each_call_may_have_another_length():
    model = from_text("input: [length, 2]\nlayers: [{type: softmax}]")
    (port,) = model.inputs
    assert port.shape == (None, 2)
    with pytest.raises(nninfer.ArgumentError, match="open size"):
        model.prepare(2)
    model.prepare(2, {port.name: (5, 2)})
    for shape in [(2, 5, 2), (2, 7, 2), (5, 2), (3, 1, 2), (2, 5, 2)]:
        x = np.random.default_rng(1).random(shape, np.float32)
        assert_allclose(model(x), np.exp(x) / np.exp(x).sum(-1, keepdims=True), 1e-5, strict=True)
    with pytest.raises(nninfer.InputError, match=r"\(rows, any, 2\)"):
        model(np.zeros((2, 5, 3)))
    assert model(np.zeros((2, 0, 2))).shape == (2, 0, 2)
    assert model(x).shape == x.shape


def test_any_byte_but_zero_is_true():
    text = "input: {shape: 2, type: bool}\nlayers: [{name: n, type: cast, to: float32}]\n"
    model = from_text(text + "outputs: [n, input]", device="reference")
    model.run({"input": np.array([True, False])})  # so that the next call is just like the last
    results = model.run({"input": np.array([255, 0], np.uint8).view(bool)})
    assert results["n"].tolist() == results["input"].view(np.uint8).tolist() == [1, 0]
