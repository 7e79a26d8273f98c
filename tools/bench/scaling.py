"""The program's time and peak memory on models/mlp.yaml, with ten times the rows.

Run it with the program's path. It needs only Python, and room for 4 GB in the temporary folder.
"""

import argparse
import array
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MODELS = Path(__file__).resolve().parents[2] / "models"
WIDTH = 784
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
    path = folder / {"npy": "x.npy", "fortran": "x.npy", "csv": "x.csv"}.get(kind, "x.bin")
    with path.open("wb") as file:
        if path.suffix == ".npy":
            file.write(npy_header(rows, kind == "fortran"))
        if kind == "fortran":
            for column in range(WIDTH):
                file.write(pixels[column::WIDTH].tobytes() * (rows // images))
        else:
            file.writelines(block for _ in range(rows // images))
    return path


def measure(program: Path, path: Path, piped: bool, options: list[str]) -> Cost:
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


def measure_outputs(program: Path, kind: str, rows: int, outputs: list[str]) -> list[Cost]:
    with tempfile.TemporaryDirectory(prefix="nninfer-scaling-") as folder:
        path = write_input(kind, rows, Path(folder))
        return [measure(program, path, kind == "stdin", OUTPUTS[name]) for name in outputs]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    parser.add_argument("--outputs", nargs="+", choices=OUTPUTS, default=list(OUTPUTS))
    options = parser.parse_args()
    program, passed = options.program.resolve(), True
    measure_outputs(program, "raw", 100_000, ["raw", "raw"])  # fills the caches of kernels
    print("| Input | Output | Seconds | CPU seconds | Peak MiB |\n|---|---|---|---|---|")
    for kind in options.inputs:
        few = measure_outputs(program, kind, 100_000, options.outputs)
        many = measure_outputs(program, kind, 1_000_000, options.outputs)
        for name, a, b in zip(options.outputs, few, many, strict=True):
            cells = [f"{x:.2f} to {y:.2f} ({y / x:.2f}x)" for x, y in zip(a, b, strict=True)]
            print(f"| {kind} | {name} | {' | '.join(cells)} |", flush=True)
            passed &= b.seconds <= MOST_TIME * a.seconds
            passed &= b.mebibytes <= MOST_MEMORY * a.mebibytes
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
