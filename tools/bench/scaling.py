"""The program's time and peak memory on models/mlp.yaml, with ten times the rows.

Run it with the program's path. It needs only Python, and room for 4 GB in the temporary folder.
"""

import argparse
import array
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

MODELS = Path(__file__).resolve().parents[2] / "models"
WIDTH = 784
FEW_ROWS, MANY_ROWS = 100_000, 1_000_000
MOST_TIME, MOST_MEMORY = 11, 1.1

INPUTS = ["raw", "stdin", "npy", "fortran", "csv"]
OUTPUTS = {
    "raw": ["-o", "y.bin"],
    "npy": ["-o", "y.npy"],
    "csv": ["-o", "y.csv"],
    "text": [],
    "top": ["--top", "3"],
    "all": ["-o", "y.bin", "-o", "y.npy", "-o", "y.csv", "--top", "3"],
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def npy_header(rows: int, fortran_order: bool) -> bytes:
    text = f"{ {'descr': '<f4', 'fortran_order': fortran_order, 'shape': (rows, WIDTH)} }"
    return b"\x93NUMPY\1\0\x76\0" + f"{text:117}\n".encode()


def write_input(kind: str, rows: int, folder: Path) -> Path:
    """The sample images, over and over."""
    pixels = array.array("f", (MODELS / "input.bin").read_bytes())
    images = len(pixels) // WIDTH
    block = pixels.tobytes()
    if kind == "csv":
        lines = (pixels[i * WIDTH : (i + 1) * WIDTH] for i in range(images))
        block = "".join(",".join(f"{x:.4g}" for x in line) + "\n" for line in lines).encode()
    suffix = {"npy": "npy", "fortran": "npy", "csv": "csv"}.get(kind, "bin")
    path = folder / f"x{rows}.{suffix}"
    with path.open("wb") as file:
        if path.suffix == ".npy":
            file.write(npy_header(rows, kind == "fortran"))
        if kind == "fortran":
            for column in range(WIDTH):
                file.write(pixels[column::WIDTH].tobytes() * (rows // images))
        else:
            file.writelines(block for _ in range(rows // images))
        file.flush()
        os.fsync(file.fileno())  # or writing it back would compete with the program
    return path


def measure(program: Path, piped: bool, options: list[str], path: Path) -> Cost:
    source = subprocess.Popen(["cat", path], stdout=subprocess.PIPE) if piped else None
    began = time.perf_counter()
    with (path.parent / "y.txt").open("wb") as text:
        child = subprocess.Popen(
            [program, MODELS / "mlp.yaml", "-" if piped else path, "--progress", "none", *options],
            cwd=path.parent,
            stdin=source.stdout if source else None,
            stdout=text,
        )
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - began
    if source:
        source.communicate()
    if status:
        sys.exit("scaling: the program failed")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure_round(run: Callable[[Path], Cost], few: Path, many: Path) -> tuple[Cost, Cost]:
    """Short runs surround the long one and last as long in all, so both meet the same drift."""
    half = MANY_ROWS // FEW_ROWS // 2
    costs = [run(path) for path in [few] * half + [many] + [few] * half]
    long = costs.pop(half)
    return Cost(*map(statistics.mean, zip(*costs, strict=True))), long


def compare(run: Callable[[Path], Cost], few: Path, many: Path, rounds: int, label: str) -> bool:
    run(few)  # fills the cache of kernels
    pairs = [measure_round(run, few, many) for _ in range(rounds)]
    cells, ratios = [], []
    for part in range(len(Cost._fields)):
        short, long = (statistics.median(pair[i][part] for pair in pairs) for i in (0, 1))
        ratios.append(statistics.median(b[part] / a[part] for a, b in pairs))
        cells.append(f"{short:.2f} to {long:.2f} ({ratios[-1]:.2f}x)")
    print(f"| {label} | {' | '.join(cells)} |", flush=True)
    ratio = Cost(*ratios)
    return ratio.seconds <= MOST_TIME and ratio.mebibytes <= MOST_MEMORY


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    parser.add_argument("--outputs", nargs="+", choices=OUTPUTS, default=["all"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    program, passed = options.program.resolve(), True
    print("| Input | Output | Seconds | CPU seconds | Peak MiB |\n|---|---|---|---|---|")
    for kind in options.inputs:
        with tempfile.TemporaryDirectory(prefix="nninfer-scaling-") as folder:
            few, many = (write_input(kind, rows, Path(folder)) for rows in (FEW_ROWS, MANY_ROWS))
            for name in options.outputs:
                run = partial(measure, program, kind == "stdin", OUTPUTS[name])
                passed &= compare(run, few, many, options.rounds, f"{kind} | {name}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
