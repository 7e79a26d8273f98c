"""Exports fresh models from PyTorch's two exporters and skl2onnx, as cases for run_cases.

The expected values come from the frameworks themselves, not from an ONNX runtime.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import sequence_models
import sklearn_models
import torch
import torch_models
from numpy.typing import NDArray
from skl2onnx import to_onnx
from sklearn.base import is_classifier

Arrays = Mapping[str, NDArray[Any]]
ROWS = 37

# Name, dynamo, opset, open batch axis.
TORCH_EXPORTS = [
    ("dynamo", True, None, True),
    ("dynamo-batch1", True, None, False),
    ("ts20", False, 20, True),
    ("ts12", False, 12, True),
    ("ts17-batch1", False, 17, False),
]


# Name, dynamo, opset. From opset 23 on, the exporter writes the Attention operator.
SEQUENCE_EXPORTS = [
    ("dynamo", True, None),
    ("dynamo23", True, 23),
    ("ts14", False, 14),
    ("ts20", False, 20),
]


def save(folder: Path, inputs: Arrays, expected: Arrays) -> None:
    for stem, arrays in (("input", inputs), ("expected", expected)):
        for name, array in arrays.items():
            np.save(folder / f"{stem}_{name}.npy", array)


def remove_stack_traces(path: Path) -> None:
    """They hold the exporting machine's paths."""
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        del node.metadata_props[:]
    path.write_bytes(model.SerializeToString())


def write_case(
    folder: Path,
    model: torch.nn.Module,
    example: torch_models.Data,
    ports: tuple[Arrays, Arrays],
    **options: Any,
) -> None:
    inputs, outputs = ports
    path = folder / "model.onnx"
    torch.onnx.export(
        model,
        example,
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        verbose=False,
        **options,
    )
    remove_stack_traces(path)
    kept = {port.name for port in onnx.load(path, load_external_data=False).graph.input}
    save(folder, {name: x for name, x in inputs.items() if name in kept}, outputs)


def export_torch(
    folder: Path, name: str, dynamo: bool, opset: int | None, open_batch: bool
) -> None:
    torch.manual_seed(0)
    model, data = torch_models.build(name, ROWS)
    # A model exported for one row means that computation, for each row.
    batches = [data] if open_batch else zip(*(x.split(1) for x in data), strict=True)
    with torch.no_grad():
        parts = [model(*batch) for batch in batches]
    parts = [part if isinstance(part, tuple) else (part,) for part in parts]
    results = [torch.cat(column) for column in zip(*parts, strict=True)]
    inputs = {f"x{i}": x.numpy() for i, x in enumerate(data)}
    outputs = {f"y{i}": y.numpy() for i, y in enumerate(results)}
    options: dict[str, Any] = {}
    if open_batch and dynamo:
        batch = torch.export.Dim("batch")
        options["dynamic_shapes"] = {"inputs": tuple({0: batch} for _ in data)}
    elif open_batch:
        options["dynamic_axes"] = {port: {0: "batch"} for port in [*inputs, *outputs]}
    example = tuple(x[: 3 if open_batch else 1] for x in data)
    write_case(
        folder, model, example, (inputs, outputs), dynamo=dynamo, opset_version=opset, **options
    )


def export_sequence(folder: Path, name: str, dynamo: bool, opset: int | None) -> None:
    """The model is exported at one length, and its case has another.

    Not so nn.MultiheadAttention under the older exporter, which fixes its length.
    """
    torch.manual_seed(0)
    model = sequence_models.MODELS[name]().eval()
    data = sequence_models.inputs(5, 37)
    results = model(*data)
    results = results if isinstance(results, tuple) else (results,)
    inputs = {f"x{i}": x.numpy() for i, x in enumerate(data)}
    outputs = {f"y{i}": y.detach().numpy() for i, y in enumerate(results)}
    options: dict[str, Any] = {"dynamic_axes": {port: {0: "batch", 1: "length"} for port in inputs}}
    if dynamo:
        axes = {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}
        options = {"dynamic_shapes": {"inputs": (axes, axes)}}
    example = sequence_models.inputs(3, 37 if name == "encoder" and not dynamo else 11)
    write_case(
        folder, model, example, (inputs, outputs), dynamo=dynamo, opset_version=opset, **options
    )


def export_sklearn(folder: Path, name: str) -> None:
    model, x = sklearn_models.fit(name)
    exported = to_onnx(model, x[:1])
    (folder / "model.onnx").write_bytes(exported.SerializeToString())
    x = x[:ROWS]
    ports = [port.name for port in exported.graph.output]
    if is_classifier(model):
        labels = model.predict(x)
        expected = {} if labels.dtype.kind == "U" else {ports[0]: labels.astype(np.int64)}
        if hasattr(model, "predict_proba"):
            expected[ports[1]] = model.predict_proba(x).astype(np.float32)
    else:
        values = model.predict(x) if hasattr(model, "predict") else model.transform(x)
        expected = {ports[0]: values.reshape(ROWS, -1).astype(np.float32)}
    save(folder, {"X": x}, expected)


def cases() -> Iterator[tuple[str, Callable[..., None], tuple[Any, ...]]]:
    for name in sklearn_models.MODELS:
        yield f"sklearn-{name}", export_sklearn, (name,)
    for exporter, *settings in TORCH_EXPORTS:
        for name in torch_models.NAMES:
            yield f"torch-{exporter}-{name}", export_torch, (name, *settings)
    for exporter, dynamo, opset in SEQUENCE_EXPORTS:
        for name in sequence_models.MODELS:
            yield f"sequence-{exporter}-{name}", export_sequence, (name, dynamo, opset)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the cases go")
    parser.add_argument("prefix", nargs="*", help="export only cases whose names start so")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    written = 0
    for name, export, settings in cases():
        if not name.startswith(tuple(arguments.prefix or [""])):
            continue
        folder = arguments.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        try:
            export(folder, *settings)
            written += 1
        except torch.onnx.errors.UnsupportedOperatorError as error:
            folder.rmdir()
            print(f"{name}: PyTorch cannot export it: {error}", file=sys.stderr)
    print(f"{written} cases written to {arguments.folder}")
    return 0 if written else 1


if __name__ == "__main__":
    sys.exit(main())
