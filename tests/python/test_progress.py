"""Callbacks."""

import io

import numpy as np
import pytest
from tqdm import tqdm


def test_tqdm_counts_each_row_once(mlp, images):
    with tqdm(total=16, file=io.StringIO()) as bar:
        mlp(images, progress=bar.update)
        mlp(images, progress=bar.update)
        assert bar.n == 16


def test_each_layer_is_reported_in_order(mlp, images):
    mlp(images)
    events = []
    mlp(images, on_event=events.append)
    assert [event.kind for event in events] == ["start", "layer", "layer", "done"]
    assert [(e.name, e.index, e.rows_done) for e in events[1:3]] == [("fc1", 0, 8), ("fc2", 1, 8)]


@pytest.mark.parametrize("kind", ["start", "layer", "done"])
def test_a_callbacks_exception_ends_the_call(mlp, images, scores, kind):
    def interrupt(event):
        if event.kind == kind:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mlp(images, on_event=interrupt)
    np.testing.assert_allclose(mlp(images), scores, atol=1e-5)


def test_a_callback_may_call_the_model(xor):
    inner = []
    outer = xor([1, 1], progress=lambda rows: inner.append(xor([1, 0]).item()))
    assert (outer.item(), inner) == (0, [1])
