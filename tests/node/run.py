"""Runs the node tests of the onnx package through the program: see docs/testing.md."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import cases  # noqa: E402
import ml_dtypes  # noqa: E402
import numpy as np  # noqa: E402
import onnx  # noqa: E402
from onnx import helper, numpy_helper  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 300  # seconds
AS_IT_IS = "pass as they are"
WITH_PARAMETERS = "pass only with their later inputs as initializers"
AS_CONSTANTS = "pass only with every input as an initializer, so at load"
BY_SHAPE = "are random, and right in type and shape"
EXCUSED = "differ for a known reason"
REFUSED, WRONG = "are refused", "are wrong"
PASSES = (AS_IT_IS, WITH_PARAMETERS, AS_CONSTANTS)

# The package's results round after each step in these types, where nninfer computes in float32.
ROUNDING = {"float16": 2.0**-10, "bfloat16": 2.0**-7}


# By the start of a name. These do not count as passed.
EXCUSES = {
    "sce_small_loss_float64": "float64 is computed as float32",
    "log1p_near_negative_one_float64": "float64 is computed as float32",
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "the test counts a window's overhang as padding, and ONNX Runtime does not"
    ),
}


def causes_of(message):
    """Its lines, without what varies from test to test."""
    lines = message.split("cannot run this model:")[-1].strip().splitlines()
    lines = [line.strip() for line in lines if not line.startswith("These outputs work")]
    lines = [re.sub(r" \((node|tensor|input)s? '.*|nninfer: |\S+\.onnx: ", "", x) for x in lines]
    return sorted({re.sub(r"\[.*?\]", "_", line) for line in lines})


def out_of_range(graph, folder, dtype):
    """Where a real is cast to an integer that cannot hold it: the specification leaves it open."""
    if graph.node[0].op_type not in ("Cast", "CastLike") or len(graph.node) > 1:
        return False
    x = numpy_helper.to_array(onnx.load_tensor(folder / "input_0.pb"))
    if "float" not in x.dtype.name or "int" not in dtype.name:
        return False
    limits = ml_dtypes.iinfo(dtype)
    return (x.astype(float) <= int(limits.min) - 1) | (x.astype(float) >= int(limits.max) + 1)


def load_result(path, dtype):
    """A .npy file holds bfloat16 as raw bytes, and a narrow integer as a byte."""
    got = np.load(path)
    if dtype.name == "bfloat16" and got.dtype.kind == "V":
        return got.view(dtype)
    narrow = re.fullmatch("u?int[24]", dtype.name) and got.dtype.name == dtype.name[:-1] + "8"
    return got.astype(dtype) if narrow and (got.astype(dtype).astype(int) == got).all() else got


def difference(got, expected, rtol, atol, undefined):
    """None if the result is right."""
    if got.shape != expected.shape or got.dtype != expected.dtype:
        return f"is {got.dtype}{list(got.shape)}, not {expected.dtype}{list(expected.shape)}"
    if "float" in expected.dtype.name:
        rounding = ROUNDING.get(expected.dtype.name, 0)
        got, expected = got.astype(float), expected.astype(float)
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        atol = max(atol, largest * (rounding or 2.0**-22))
        right = np.isclose(got, expected, max(rtol, 2 * rounding), atol, equal_nan=True)
    else:
        right = (got == expected) | undefined
    if right.all():
        return None
    at = tuple(np.argwhere(~right)[0].tolist())
    return f"differs in {(~right).sum()} of {got.size}; {list(at)} is {got[at]}, not {expected[at]}"


def attempt(options, folder, limits, fed, scratch):
    """Runs a case with its first `fed` inputs given at run time. Returns a verdict and details."""
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    graph.initializer.extend(
        onnx.load_tensor(folder / f"input_{i}.pb") for i in range(fed, len(graph.input))
    )
    del graph.input[fed:]
    command = [options.program, "model.onnx", "--device", options.device]
    command += [f"{x.name}={folder}/input_{i}.pb" for i, x in enumerate(graph.input)]
    if not graph.input:  # a model needs one
        graph.input.append(helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, []))
        np.save(scratch / "unused.npy", np.float32(0))
        command.append("unused.npy")
    command += [f"--output={y.name}={i}.npy" for i, y in enumerate(graph.output)]
    onnx.save(model, scratch / "model.onnx")
    try:
        ended = subprocess.run(
            command, cwd=scratch, capture_output=True, text=True, errors="replace", timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        return WRONG, [f"no end after {PATIENCE} s"]
    if ended.returncode == 1 and ended.stderr.startswith("nninfer: "):
        return REFUSED, causes_of(ended.stderr.replace(f"{folder}/", ""))
    if ended.returncode:
        return WRONG, [f"status {ended.returncode}: {ended.stderr.strip()[:300]}"]
    is_random = any(node.op_type.startswith(("Bernoulli", "Random")) for node in graph.node)
    for i, y in enumerate(graph.output):
        expected = numpy_helper.to_array(onnx.load_tensor(folder / f"output_{i}.pb"))
        got = load_result(scratch / f"{i}.npy", expected.dtype)
        if is_random and (got.shape, got.dtype) == (expected.shape, expected.dtype):
            continue
        undefined = out_of_range(graph, folder, expected.dtype)
        if fault := difference(got, expected, limits["rtol"], limits["atol"], undefined):
            excuses = [why for start, why in EXCUSES.items() if folder.name.startswith(start)]
            return (EXCUSED, excuses) if excuses else (WRONG, [f"'{y.name}' {fault}"])
    return BY_SHAPE if is_random else None, []


def judge(options, folder, limits):
    """Returns the verdict, and why the case is wrong, or else was refused as it is."""
    inputs = len(list(folder.glob("input_*.pb")))
    tries = {inputs: AS_IT_IS}
    tries.setdefault(min(1, inputs), WITH_PARAMETERS)
    tries.setdefault(0, AS_CONSTANTS)
    causes = []
    with tempfile.TemporaryDirectory() as scratch:
        for fed, success in tries.items():
            verdict, details = attempt(options, folder, limits, fed, Path(scratch))
            if verdict != REFUSED:
                return verdict or success, details or causes
            causes = details
            if not any(re.search("on the data|constant", cause) for cause in causes):
                break
    return REFUSED, causes


def print_causes(title, results, verdicts, most):
    names = defaultdict(list)
    for name, (verdict, causes) in results.items():
        for cause in causes if verdict in verdicts else ():
            names[cause].append(name)
    if names:
        print(f"\n{title}:")
    for cause, found in sorted(names.items(), key=lambda item: -len(item[1])):
        print(f"{len(found):6}  {cause} ({', '.join(found[:most])})")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("prefixes", nargs="*", help="of the tests' names, without test_; by default all")
    add("--program", type=Path, default=ROOT / "bazel-bin/tools/nninfer", help="the one to test")
    add("--device", default="reference")
    add("--jobs", type=int, default=os.cpu_count())
    add("--cases", type=Path, default=ROOT / ".cache/node-tests", help="where the tests are kept")
    add("--names", type=int, default=1, help="how many tests to name for each cause")
    add("--at-least", type=float, default=0, help="the percentage that must pass as they are")
    options = parser.parse_args()
    options.program = options.program.resolve()
    if not options.program.is_file():
        parser.error(f"there is no program at {options.program}")
    return options


def main():
    options = parse_options()
    folder, index = cases.load_index(options.cases.resolve())
    chosen = [name for name in index if name.startswith(tuple(options.prefixes) or "")]
    left_out = Counter(index[name]["left_out"] for name in chosen if index[name]["left_out"])
    names = [name for name in chosen if not index[name]["left_out"]]
    if not names:
        sys.exit("no test has such a name")
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = pool.map(lambda name: judge(options, folder / name, index[name]), names)
        results = dict(zip(names, verdicts, strict=True))
    print_causes("Refused until inputs are initializers", results, PASSES[1:], options.names)
    print_causes("Refused", results, [REFUSED], options.names)
    print_causes("Different", results, [EXCUSED], options.names)
    print_causes("WRONG", results, [WRONG], None)
    if left_out:
        print("\nLeft out: " + ", ".join(f"{kind} {n}" for kind, n in left_out.most_common()))
    counts = Counter(verdict for verdict, _ in results.values())
    print(f"\nOf {len(names)} node tests of onnx {onnx.__version__}:")
    for verdict in (*PASSES, BY_SHAPE, REFUSED, EXCUSED, WRONG):
        print(f"{counts[verdict]:6} {counts[verdict] / len(names):6.1%}  {verdict}")
    too_few = 100 * counts[AS_IT_IS] < options.at_least * len(names)
    if too_few:
        print(f"FAILED: fewer than {options.at_least:g}% {AS_IT_IS}")
    return 1 if counts[WRONG] or too_few else 0


if __name__ == "__main__":
    sys.exit(main())
