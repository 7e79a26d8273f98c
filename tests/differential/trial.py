"""One seed: draws its graph, runs the program on it, and gives a verdict."""

import itertools
import re
import shutil
import subprocess
from dataclasses import dataclass, field

import chains  # noqa: F401 (these register their generators)
import classical  # noqa: F401
import composite  # noqa: F401
import elementwise  # noqa: F401
import images  # noqa: F401
import layout  # noqa: F401
import microsoft  # noqa: F401
import numpy as np
import onnx
import products  # noqa: F401
import randoms  # noqa: F401
import recurrent  # noqa: F401
import reductions  # noqa: F401
import rounding
import selection  # noqa: F401
import signals  # noqa: F401
import sizes  # noqa: F401
import storage  # noqa: F401
from graph import CHAINS, GENERATORS, NEWEST, Graph, Unsuitable
from judges import Undecided

RIGHT, REFUSED, UNDECIDED, ILL_CONDITIONED = "right", "refused", "undecided", "ill-conditioned"
WRONG, CRASHED = "wrong", "crashed"
FEW_SHADOWS, MANY_SHADOWS = 2, 32
PATIENCE = 300  # seconds

# Seeds take turns, and half go to the chains.
OPERATORS, CHAIN_NAMES = sorted(GENERATORS), sorted(CHAINS) + ["anything", "open_sizes"] * 3


@dataclass
class Outcome:
    seed: int
    verdict: str
    detail: str = ""
    operators: set = field(default_factory=set)
    notes: list = field(default_factory=list)


def subject(seed):
    names = CHAIN_NAMES if seed % 2 else OPERATORS
    return names[seed // 2 % len(names)]


def seeds_of(name, first=0):
    return (seed for seed in itertools.count(first) if name in (None, subject(seed)))


def draw(seed, shadows):
    """Returns the graph, and why its outputs cannot be judged, if they cannot."""
    rng, name = np.random.default_rng(seed), subject(seed)
    while True:
        g = Graph(rng, shadows)
        try:
            if name in CHAINS:
                g.opset = g.between(11, NEWEST)
                made = CHAINS[name](g)
            else:
                g.choose_opset(name)
                made = GENERATORS[name](g, name)
        except Unsuitable:
            continue
        except Undecided as reason:
            return g, str(reason)
        made = g.outputs + (made if isinstance(made, list) else [made])
        g.outputs = list({y.name: y for y in made}.values())
        if g.nodes:
            return g, None


def run_program(options, g, names, folder):
    onnx.save(g.model(names), folder / "model.onnx")
    command = [options.program, "model.onnx", "--device", options.device]
    command += ["--strategy", g.strategy]
    for x in g.inputs:
        np.save(folder / f"input_{x.name}.npy", x.value)
        command.append(f"{x.name}=input_{x.name}.npy")
    command += [f"--output={name}=got_{name}.npy" for name in names]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=PATIENCE
    )


def cause_of(message):
    """The message without what varies from graph to graph."""
    message = message.split("cannot run this model:")[-1].strip().splitlines()[0]
    message = re.sub(r" \((node|tensor)s? '.*|nninfer: |model\.onnx: ", "", message)
    return re.sub(
        r"(?<![A-Za-z\d])-?\d[\d.e+-]*", "N", re.sub(r"\[.*?\]|'[txw]\d\w*'", "_", message)
    )


def examine(outputs, results):
    elements = doubtful = 0
    for y, got in zip(outputs, results, strict=True):
        if (got.dtype, got.shape) != (y.dtype, y.shape):
            return WRONG, f"{y.name} is {got.dtype}{list(got.shape)}, not {y.dtype}{list(y.shape)}"
        wrong, unsure = rounding.compare(got, y.value, y.shadows)
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            where = f"{wrong.sum()} of {got.size} elements of {y.name} differ; {list(at)}"
            return WRONG, f"{where} is {got[at]!s}, not {y.value[at]!s}"
        elements, doubtful = elements + got.size, doubtful + unsure.sum()
    return (ILL_CONDITIONED, "") if 2 * doubtful > elements else (RIGHT, "")


def judge(options, seed, g, doubt, folder):
    names = list(g.nodes[-1].output) if doubt else [y.name for y in g.outputs]
    try:
        ended = run_program(options, g, names, folder)
    except subprocess.TimeoutExpired:
        return CRASHED, f"no end after {PATIENCE} s"
    if ended.returncode == 1 and ended.stderr.startswith("nninfer: "):
        return REFUSED, cause_of(ended.stderr)
    if ended.returncode:
        return CRASHED, f"status {ended.returncode}: {ended.stderr.strip()[:500]}"
    if doubt:
        return UNDECIDED, doubt
    results = [np.load(folder / f"got_{name}.npy") for name in names]
    if examine(g.outputs, results)[0] == WRONG:  # a few shadows can lie close by chance
        g = draw(seed, MANY_SHADOWS)[0]
    return examine(g.outputs, results)


def run(options, seed, tamper=lambda graph: None):
    """The case's folder stays if it fails, or if the options keep all."""
    folder = options.cases / str(seed)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with np.errstate(all="ignore"):
        g, doubt = draw(seed, FEW_SHADOWS)
        tamper(g)
        verdict, detail = judge(options, seed, g, doubt, folder)
    if verdict in (WRONG, CRASHED) or options.keep:
        for y in [] if doubt else g.outputs:
            np.save(folder / f"expected_{y.name}.npy", y.value)
        (folder / "model.txt").write_text(onnx.printer.to_text(onnx.load(folder / "model.onnx")))
    else:
        shutil.rmtree(folder)
    return Outcome(seed, verdict, detail, {node.op_type for node in g.nodes}, g.notes)
