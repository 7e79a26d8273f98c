"""Scores a Parquet data set on a Ray cluster. Needs nninfer and ray[data] on every node.

    RAY_ADDRESS=auto python score.py MODEL INPUT OUTPUT --workers 8

Each of the model's inputs is a column of arrays, and each output becomes another.
"""

import argparse
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

import nninfer

Batch = dict[str, NDArray[Any]]


class Scorer:
    """One for each worker. The model arrives as a pickle, and opens the worker's own device."""

    def __init__(self, model: nninfer.Model) -> None:
        self.model = model

    def __call__(self, batch: Batch) -> Batch:
        # A column of Parquet lists comes as an array of arrays.
        inputs = {port.name: np.stack(list(batch.pop(port.name))) for port in self.model.inputs}
        rows, results = len(next(iter(inputs.values()))), self.model.run(inputs)
        for port in self.model.outputs:
            # An output with no batch axis may come once, and a column needs it in every row.
            if results[port.name].ndim == len(port.shape):
                results[port.name] = np.stack([results[port.name]] * rows)
        return batch | results


def score(model: nninfer.Model, data: Any, workers: int, gpus: float = 0) -> Any:
    return data.map_batches(
        Scorer,
        fn_constructor_args=(model,),
        compute=ray.data.ActorPoolStrategy(size=workers),
        batch_size=4096,
        num_gpus=gpus,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", help="a .yaml or .onnx file, which only this machine needs")
    parser.add_argument("input", help="Parquet files that every node can read")
    parser.add_argument("output", help="a folder that every node can write")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--gpus", type=float, default=0, help="for each worker")
    options = parser.parse_args()
    data = ray.data.read_parquet(options.input)
    scored = score(nninfer.Model(options.model), data, options.workers, options.gpus)
    scored.write_parquet(options.output)


if __name__ == "__main__":
    main()
