"""The negative control: faults that the test must see, or else its passing means nothing."""

import argparse
import itertools
import shutil
import tempfile
from pathlib import Path

import trial

# The program is given the second operator where the judges saw the first.
SWAPS = (
    ("Less", "LessOrEqual"),  # only ties differ
    ("Softplus", "Relu"),  # only values near 0
    ("GlobalAveragePool", "GlobalMaxPool"),
    ("Identity", "Flatten"),  # only the shape
    ("Size", "Shape"),
    ("IsNaN", "Sign"),  # the type
)
TRIES = 30


def sees(options, verdict, operator, replacement):
    def tamper(graph):
        for node in graph.nodes:
            node.op_type = replacement if node.op_type == operator else node.op_type

    seeds = itertools.islice(trial.seeds_of(operator), TRIES)
    return any(trial.run(options, seed, tamper).verdict == verdict for seed in seeds)


def missed_faults(program):
    with tempfile.TemporaryDirectory() as folder:
        options = argparse.Namespace(
            program=program, device="reference", cases=Path(folder), keep=False
        )
        missed = [
            f"{replacement} passed for {operator}"
            for operator, replacement in SWAPS
            if not sees(options, trial.WRONG, operator, replacement)
        ]
        options.program = shutil.which("false")
        if not sees(options, trial.CRASHED, "Abs", "Abs"):
            missed.append("a program that dies without a word passed")
    return [f"the negative control: {fault}" for fault in missed]
