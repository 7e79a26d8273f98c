"""How loading and planning grow with the number of layers."""

import itertools
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from machine import Machine, output_of
from onnx import helper, numpy_helper
from report import print_header, print_row

DEPTHS = (100, 1000)
MOST_RATIO = 12


def write_network(depth: int, residual: bool, folder: Path) -> Path:
    """Dense layers with ReLU, of seeded widths; or of one width, with a skip around each pair."""
    random = np.random.default_rng(1)
    widths = [64] * (depth + 1) if residual else random.integers(16, 128, depth + 1).tolist()
    nodes, weights = [], []
    for i, (inputs, units) in enumerate(itertools.pairwise(widths)):
        for name, shape in (f"w{i}", (units, inputs)), (f"b{i}", (units,)):
            weights.append(numpy_helper.from_array(random.random(shape, np.float32), name))
        total = f"sum{i}"
        nodes.append(helper.make_node("Gemm", [f"x{i}", f"w{i}", f"b{i}"], [total], transB=1))
        if residual and i % 2:
            nodes.append(helper.make_node("Add", [total, f"x{i - 1}"], [total := f"skip{i}"]))
        nodes.append(helper.make_node("Relu", [total], [f"x{i + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, ["batch", widths[i]])
        for i in (0, depth)
    )
    graph = helper.make_graph(nodes, "deep", [first], [last], weights)
    path = folder / "deep.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def time_ms(machine: Machine, path: Path, rows: int) -> list[float]:
    text = output_of(machine.programs / "time_planning", path, machine.choice, rows)
    load, plan = map(float, text.split())
    return [load, plan, load + plan]


def compare_depths(machine: Machine, rounds: int) -> dict[str, Any]:
    print(f"Milliseconds for {DEPTHS[0]} and {DEPTHS[1]} layers, and their ratio.\n")
    print_header("Network", "File", "Rows", "Loading", "Planning", "Both")
    ratios = []
    for name in "chain", "residual":
        paths = [write_network(n, name == "residual", machine.new_folder()) for n in DEPTHS]
        for path in paths:
            output_of(
                machine.programs / "nninfer", "convert", path, "-o", path.with_suffix(".yaml")
            )
        for suffix, rows in itertools.product((".yaml", ".onnx"), (1, 4096)):
            times = [
                [time_ms(machine, path.with_suffix(suffix), rows) for path in paths]
                for _ in range(rounds)
            ]
            cells = []
            for part in range(3):
                few, many = (statistics.median(each[i][part] for each in times) for i in (0, 1))
                ratio = statistics.median(b[part] / a[part] for a, b in times)
                cells.append(f"{few:.1f} to {many:.1f} ({ratio:.1f}x)")
            ratios.append(ratio)
            print_row(name, suffix, rows, *cells)
    return {"ratios": ratios, "passed": max(ratios) <= MOST_RATIO}
