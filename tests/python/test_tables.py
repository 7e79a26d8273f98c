"""Data frames, and vectors for inputs of one value."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import nninfer


def echo(inputs):
    text = f"inputs: {{{inputs}}}\noutputs: [x]".encode()
    return nninfer.Model("m.yaml", files={"m.yaml": text}, device="reference")


@pytest.mark.parametrize("kind", [pd.DataFrame, pa.table])
def test_features_are_found_by_name(kind):
    model = echo("x: {features: [age, fare]}")
    frame = kind({"fare": [2.5, None], "name": ["a", "b"], "age": [1, 3]})
    assert model.inputs[0].features == ("age", "fare")
    assert_array_equal(model.run(frame)["x"], [[1, 2.5], [3, np.nan]])
    assert_array_equal(model(frame), [[1, 2.5], [3, np.nan]])
    assert_array_equal(model.run({"x": frame})["x"], [[1, 2.5], [3, np.nan]])
    with pytest.raises(nninfer.InputError, match="no column 'age'"):
        model.run(kind({"fare": [1]}))


def test_one_row_of_a_frame_goes_by_its_names_if_it_has_any():
    model = echo("x: {features: [age, fare]}")
    assert_array_equal(model(pd.Series({"fare": 2.5, "name": "a", "age": 1})), [1, 2.5])
    assert_array_equal(model(pd.Series([2.5, 1])), [2.5, 1])
    with pytest.raises(nninfer.InputError, match="no column 'age'"):
        model(pd.Series({"fare": 2.5, "Age": 1}))


def test_a_masked_value_is_not_read_even_after_a_call_like_it():
    model, data = echo("x: 2"), np.float32([[1, 9e36]])
    assert_array_equal(model(np.ma.array(data)), data)
    with pytest.raises(nninfer.InputError, match="masked"):
        model(np.ma.array(data, mask=[[0, 1]]))


@pytest.mark.parametrize("rows", [1, 2])
def test_a_column_feeds_the_input_of_its_name(rows):
    frame = pd.DataFrame({"v": [[1, 2], [3, 4]], "x": pd.array([None, True], "boolean")})[:rows]
    assert_array_equal(echo("x: 1, v: 2").run(frame)["x"], [[np.nan], [1]][:rows], strict=False)
    assert echo("x: 1, v: 2").run(frame)["x"].shape == (rows, 1)


def test_a_lone_input_takes_all_columns_in_order():
    assert_array_equal(echo("x: 2").run(pd.DataFrame({"b": [1], "a": [2]}))["x"], [[1, 2]])
    assert_array_equal(echo("x: 2")(pd.DataFrame({"b": [True], "a": [2]})), [[1, 2]])
    with pytest.raises(nninfer.InputError, match="3 columns are not the 2 values"):
        echo("x: 2").run(pd.DataFrame({"id": [0], "b": [1], "a": [2]}))


def test_a_vector_is_a_column_for_an_input_of_one_value():
    assert_array_equal(echo("x: 1, y: 1").run({"x": [1, 2], "y": [3, 4]})["x"], [[1], [2]])
    assert echo("x: 1")([5]).shape == (1,)
