"""Models that keep state."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nninfer

SUM = """
inputs: {x: 2, total: 2}
layers: [{name: sum, type: add, from: [total, x]}]
"""
CACHE = """
inputs: {x: [2, length], past: [2, kept]}
layers: [{name: all, type: concat, axis: 1, from: [past, x]}, {name: y, type: neg}]
state: {past: all}
"""


def from_text(text, **options):
    return nninfer.Model("m.yaml", files={"m.yaml": text.encode()}, **options)


@pytest.fixture
def summer():
    model = from_text(SUM, state={"total": "sum"})
    model(np.arange(6).reshape(3, 2))
    return model


def test_each_row_is_a_stream(summer):
    assert [port.name for port in summer.inputs + summer.states] == ["x", "total"]
    assert_array_equal(summer(np.ones((3, 2))), [[1, 2], [3, 4], [5, 6]])
    with pytest.raises(nninfer.InputError, match="has 3, not 2"):
        summer(np.ones((2, 2)))
    summer.reset_state()
    assert_array_equal(summer([1, 1]), [1, 1])


@pytest.mark.parametrize("streams", [[0, 2], np.array([True, False, True])])
def test_streams_are_reset_by_number_or_mask(summer, streams):
    summer.reset_state([])
    summer.reset_state(streams)
    assert_array_equal(summer.get_state()["total"], [[0, 0], [2, 3], [0, 0]])


@pytest.mark.parametrize("streams", [[3], [-1], np.array([True])])
def test_a_stream_that_is_not_there_is_refused(summer, streams):
    with pytest.raises(nninfer.ArgumentError, match="stream"):
        summer.reset_state(streams)


def test_a_mask_of_integers_is_not_taken_for_numbers(summer):
    with pytest.raises(nninfer.ArgumentError, match="of bools"):
        summer.reset_state(np.int64([0, 0, 1]))


def test_a_stream_can_be_set(summer):
    summer.set_state({"total": [8, 9]}, first=1)
    assert_array_equal(summer(np.zeros((3, 2))), [[0, 1], [8, 9], [4, 5]])
    with pytest.raises(nninfer.ArgumentError, match="the states are total"):
        summer.set_state({"sum": [8, 9]})


@pytest.mark.parametrize(
    "copied", [nninfer.Model.clone, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_goes_its_own_way(summer, copied):
    other = copied(summer)
    assert_array_equal(other(np.ones((3, 2)))[0], [1, 2])
    assert_array_equal(summer.get_state()["total"][0], [0, 1])


def test_a_cancelled_step_changes_nothing(summer):
    def stop(event):
        if event.kind == "layer":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        summer(np.ones((3, 2)), on_event=stop)
    assert_array_equal(summer.get_state()["total"][0], [0, 1])


def test_outputs_follow_a_cache_as_it_grows():
    model = from_text(CACHE, state_capacity=6)
    x = np.arange(12, dtype=np.float32).reshape(2, 6)
    for start, end in [(0, 3), (3, 4), (4, 5), (5, 6)]:
        assert_array_equal(model(x[:, start:end]), -x[:, :end])
    assert_array_equal(model.get_state()["past"], [x])
    with pytest.raises(nninfer.InputError, match="capacity is 6"):
        model(x[:, :1])
    model.set_state({"past": x[:, :2]})
    assert_array_equal(model(x[:, 2:3]), -x[:, :3])


def test_a_model_without_state_says_so(mlp):
    with pytest.raises(nninfer.ArgumentError, match="no state"):
        mlp.reset_state()
