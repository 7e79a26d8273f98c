"""The device under test, the programs that time it, and what it could do at best."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cases import ACTIVATIONS, NAMED_WIDTHS, Mlp


class BenchError(Exception):
    """Something that ends a run, with a message for the user."""


def output_of(*command: object, environment: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, check=False, env=environment)
    if result.returncode != 0:
        raise BenchError(f"{' '.join(words)} failed: {result.stderr.strip()}")
    return result.stdout


@dataclass(frozen=True)
class Device:
    index: int
    kind: str
    units: int
    name: str


@dataclass(frozen=True)
class Ceilings:
    dispatch_us: float
    flops_per_us: dict[str, float]  # by precision
    bytes_per_us: dict[int, float]  # by the size of the buffer

    def floor(self, case: Mlp) -> tuple[float, str]:
        """The largest of the three bounds in microseconds, and which it is."""
        return max(
            (self.dispatch_us, "dispatch"),
            (case.flops / self.flops_per_us[case.precision], "FMA"),
            (case.bytes_touched / self.bytes_per_us[case.bytes_touched], "memory"),
        )


class Machine:
    def __init__(self, programs: Path, choice: str, scratch: Path, before: Path | None) -> None:
        self.programs, self.scratch, self.before = programs, scratch, before
        self.cores = len(os.sched_getaffinity(0))
        listed = [line.split(" ", 2) for line in output_of(programs / "ceilings").splitlines()]
        found = [Device(i, kind, int(units), name) for i, (kind, units, name) in enumerate(listed)]
        if choice == "auto":
            choice = "gpu" if any(device.kind == "gpu" for device in found) else "cpu"
        matching = [device for device in found if choice in (device.kind, str(device.index))]
        if not matching:
            raise BenchError(f"no OpenCL device matches '{choice}'; see `nninfer devices`")
        self.choice, self.devices = choice, found
        self.device = max(matching, key=lambda device: device.units)
        self.is_gpu = self.device.kind == "gpu"
        # PoCL shows one processor twice: threaded, and on the caller's thread.
        self.views = [self.device] if self.is_gpu else matching

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def parse_case(self, text: str) -> Mlp:
        """NETWORK[:ACTIVATION]xROWS[@PRECISION]. On a GPU, many rows stay on the device."""
        shape, _, precision = text.partition("@")
        if precision not in ("", "tf32", "f16"):
            raise BenchError(f"'{precision}' is not tf32 or f16")
        network, _, rows = shape.rpartition("x")
        name, _, activation = network.partition(":")
        activation = activation or ("elu" if self.is_gpu and name == "policy" else "relu")
        numbers = [*map(str, NAMED_WIDTHS.get(name, name.split("-"))), rows]
        if len(numbers) < 3 or not all(word.isdecimal() and int(word) for word in numbers):
            raise BenchError(f"'{text}' is not like fieldx4096 or 16-32-4:elux1")
        if activation not in ACTIVATIONS:
            raise BenchError(f"'{activation}' is not one of {', '.join(ACTIVATIONS)}")
        *widths, count = map(int, numbers)
        on_device = self.is_gpu and count > 1
        folder = self.new_folder()
        return Mlp(name, tuple(widths), activation, count, on_device, folder, precision or "f32")

    def measure_ceilings(self, sizes: list[int]) -> Ceilings:
        """The best of each figure among the views of the device."""
        program = self.programs / "ceilings"
        views = [map(float, output_of(program, view.index, *sizes).split()) for view in self.views]
        dispatch, f32, tf32, f16, *bandwidths = zip(*views, strict=True)
        best = {size: max(rates) for size, rates in zip(sizes, bandwidths, strict=True)}
        flops = {"f32": max(f32), "tf32": max(f32 + tf32), "f16": max(f32 + f16)}
        return Ceilings(min(dispatch), flops, best)
