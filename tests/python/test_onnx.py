"""An ONNX model takes and gives what the specification says."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx_bytes import load

import nninfer


def counting(*shape):
    return np.arange(1, 1 + np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize(
    ("declared", "given"),
    [
        ([(), ()], [(), ()]),
        ([(1, 2), (3, 2)], [(1, 2), (3, 2)]),
        ([(3, 2), (1,)], [(3, 2), (1,)]),
        ([(1, 2), (2,)], [(1, 2), (2,)]),
        ([("n", 2), (2,)], [(1, 2), (2,)]),
        ([("n", 2), (2,)], [(3, 2), (2,)]),
        ([("n", 2), (1, 2)], [(3, 2), (1, 2)]),
        ([("n", 2), ("m", 2)], [(3, 2), (1, 2)]),
        ([("n", 2), ()], [(3, 2), ()]),
    ],
)
def test_inputs_broadcast(declared, given):
    model = load(dict(zip("ab", declared, strict=True)), "y = Add a b")
    a, b = (counting(*shape) for shape in given)
    for _ in range(2):
        assert_array_equal(model(a, b), a + b, strict=True)


def test_rows_that_do_not_broadcast_are_refused():
    model = load({"a": ("n", 2), "b": ("m", 2)}, "y = Add a b")
    with pytest.raises(nninfer.InputError, match="differ in their rows"):
        model(counting(3, 2), counting(2, 2))


def test_an_output_without_the_batch_axis():
    model = load({"x": (1, 2)}, "y = Squeeze x")
    assert model(counting(1, 2)).shape == (2,)
    assert_array_equal(model(counting(3, 2)), counting(3, 2), strict=True)


def test_a_constant_comes_once_unless_it_has_rows():
    nodes = "c = Identity w; s = Shape x; z = ConstantOfShape s"
    model = load({"x": ("n", 2)}, nodes, "cz", {"w": 7})
    for rows in [3, 3, 1]:
        results = model.run({"x": counting(rows, 2)})
        assert_array_equal(results["c"], np.float32(7), strict=True)
        assert_array_equal(results["z"], np.zeros((rows, 2), np.float32), strict=True)


def test_a_given_input_replaces_its_default():
    model = load({"x": ("n", 2), "w": (2,)}, "y = Mul x w", weights={"w": [10, 20]})
    assert [port.name for port in model.inputs] == ["x"]
    assert model.optional_inputs == ("w",)
    for rows in [1, 3, 1]:
        x = counting(rows, 2)
        assert_array_equal(model.run({"x": x, "w": [2, 3]})["y"], x * [2, 3])
        assert_array_equal(model.run({"x": x, "w": x})["y"], x * x)
        assert_array_equal(model.run({"x": x, "other": 0})["y"], x * [10, 20])


def test_a_name_starts_no_line_in_a_message():
    model = load({"x": (2,), "a\nb": (2,)}, "y = Neg x")
    with pytest.raises(nninfer.InputError, match=r"'a\?b' takes the shape"):
        model([1, 2], [1, 2, 3])
    assert "\n" not in repr(model)


@pytest.mark.parametrize("declared", [(2, 3), (1, 6), ("n", 3)])
def test_sizes_may_depend_on_the_data(declared):
    model = load({"x": declared}, "y = NonZero x; z = Neg x", "yz")
    assert model.outputs[0].shape[-1] is None
    for values in ([0, 1, 0, 2, 0, 3], [0] * 6, [0, 0, 7, 0, 0, 0], [1] * 6):
        x = np.float32(values).reshape(-1, declared[1])
        results = model.run({"x": x})
        assert_array_equal(results["y"], np.array(np.nonzero(x)), strict=True)
        assert_array_equal(results["z"], -x, strict=True)


def test_such_a_model_takes_one_row():
    with pytest.raises(nninfer.InputError, match="takes one row"):
        load({"x": (3,)}, "y = NonZero x")(np.ones((2, 3), np.float32))
