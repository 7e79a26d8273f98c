"""The node tests that the onnx package generates, as folders that are written once."""

import json
import shutil
import warnings

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

TRAINING_DOMAINS = ("ai.onnx.training", "ai.onnx.preview.training")
NARROW_FLOATS = {
    code for name, code in TensorProto.DataType.items() if name.startswith(("FLOAT8", "FLOAT4"))
}


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nodes_of(attribute.g)


def is_training(node, feeds):
    if node.op_type == "Dropout" and len(node.input) > 2:
        return bool(feeds.get(node.input[2], False))
    return node.domain in TRAINING_DOMAINS or any(
        a.name == "training_mode" and a.i for a in node.attribute
    )


def kind_left_out(graph, feeds):
    """What is outside the scope of nninfer, or None."""
    ports, nodes = [*graph.input, *graph.output], list(nodes_of(graph))
    forms = {port.type.WhichOneof("value") for port in ports}
    types = {port.type.tensor_type.elem_type for port in ports}
    operators = " ".join(node.op_type for node in nodes)
    kinds = {
        "optionals": "optional_type" in forms or "Optional" in operators,
        "sequences": "sequence_type" in forms or "Sequence" in operators.replace("ReverseSeq", ""),
        "strings": TensorProto.STRING in types,
        "trees": "TreeEnsemble" in operators,
        "training": any(is_training(node, feeds) for node in nodes),
        "8-bit and 4-bit floats": types & NARROW_FLOATS,
        "image decoding": "ImageDecoder" in operators,
    }
    return next((kind for kind, found in kinds.items() if found), None)


def save_tensors(folder, stem, ports, values):
    for i, (port, value) in enumerate(zip(ports, values, strict=True)):
        if not isinstance(value, TensorProto):
            value = numpy_helper.from_array(np.asarray(value))
        value.name = port.name
        onnx.save_tensor(value, folder / f"{stem}_{i}.pb")


def generate(folder):
    from onnx.backend.test.case.node import collect_testcases

    index = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    for case in cases:
        name, graph = case.name.removeprefix("test_"), case.model.graph
        inputs, outputs = case.data_sets[0]
        feeds = {port.name: x for port, x in zip(graph.input, inputs, strict=True)}
        index[name] = {
            "left_out": kind_left_out(graph, feeds),
            "rtol": case.rtol,
            "atol": case.atol,
        }
        if not index[name]["left_out"]:
            (folder / name).mkdir(parents=True, exist_ok=True)
            onnx.save(case.model, folder / name / "model.onnx")
            save_tensors(folder / name, "input", graph.input, inputs)
            save_tensors(folder / name, "output", graph.output, outputs)
    (folder / "index.json").write_text(json.dumps(index, indent=1, sort_keys=True))


def load_index(root):
    """Returns the folder of this version's cases, and each one's kind and tolerances by name."""
    folder = root / onnx.__version__
    if not (folder / "index.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        generate(folder)
    return folder, json.loads((folder / "index.json").read_text())
