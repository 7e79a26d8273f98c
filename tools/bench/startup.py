"""A whole run of the program with a warm cache, beside the least that OpenCL allows."""

import statistics
import time
from pathlib import Path
from typing import Any

from machine import Machine, output_of
from report import print_header, print_row

MODELS = Path(__file__).resolve().parents[2] / "models"


def wall_ms(command: list[object]) -> float:
    start = time.perf_counter()
    output_of(*command)
    return (time.perf_counter() - start) * 1e3


def compare_startup(machine: Machine, device: str, rounds: int) -> dict[str, Any]:
    model, data = MODELS / "mlp.yaml", MODELS / "input.bin"
    ours: list[object] = [machine.programs / "nninfer", model, data, "--device", device]
    bare = [machine.programs / "bare_start", machine.device.index, machine.scratch / "kernel"]
    # The first two rounds fill the program's cache, then the driver's.
    times = [(wall_ms(ours), wall_ms(bare)) for _ in range(2 + rounds)][2:]
    ours_ms, bare_ms = (statistics.median(side) for side in zip(*times, strict=True))
    ratio = statistics.median(a / b for a, b in times)
    print_header("nninfer, ms", "Bare program, ms", "nninfer over bare")
    print_row(f"{ours_ms:.1f}", f"{bare_ms:.1f}", f"{ratio:.2f}")
    return {"nninfer_ms": ours_ms, "bare_ms": bare_ms, "ratio": ratio, "passed": True}
