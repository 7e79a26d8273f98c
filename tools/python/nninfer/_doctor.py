"""The test of each device."""

import json
from typing import Any

import numpy as np

from . import _native
from ._model import Model


def doctor() -> dict[str, Any]:
    """Tests and measures each device. If none `works`, the report's `advice` says what to do."""
    random = np.random.default_rng(0)
    layers = [
        {
            "type": "dense",
            "units": units,
            "weight": random.uniform(-0.25, 0.25, (units, inputs)).round(3).tolist(),
            "activation": "tanh",
        }
        for inputs, units in ((70, 96), (96, 10))
    ]
    text = json.dumps({"input": 70, "layers": layers})
    return json.loads(
        _native.doctor(Model("test.yaml", files={"test.yaml": text.encode()})._handle)
    )
