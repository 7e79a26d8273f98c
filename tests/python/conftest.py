"""These tests use the package as pip installed it. tests/package/outside.sh runs them."""

from pathlib import Path

import numpy as np
import pytest

import nninfer

nninfer.set_up_pocl()


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def mlp(root):
    return nninfer.Model(root / "models/mlp.yaml")


@pytest.fixture(scope="session")
def xor(root):
    return nninfer.Model(root / "models/xor.yaml")


@pytest.fixture(scope="session")
def images(root):
    return np.fromfile(root / "models/input.bin", np.float32).reshape(8, 784)


@pytest.fixture(scope="session")
def scores(root, images):
    """What models/mlp.yaml gives for them, by the C reference."""
    expected = nninfer.Model(root / "models/mlp.yaml", device="reference")(images)
    assert expected.argmax(1).tolist() == [9, 2, 1, 1, 6, 1, 4, 6]  # Fashion-MNIST's labels
    return expected
