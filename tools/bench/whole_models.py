"""Published architectures beside ONNX Runtime on a CPU, and PyTorch on a GPU."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import compare
import numpy as np
from cases import OnnxFile, relative_error
from machine import Machine, output_of
from report import failure_lines, plan_cell, print_header, print_row, time_cell
from rounds import Schedule, Side, measure, nninfer_side, peak_mib

HERE = Path(__file__).parent
NAMES = ["resnet18", "minilm"]  # of networks.py, which takes seconds to import


@dataclass
class Network(OnnxFile):
    """One sample through a network of networks.py. PyTorch's float64 output is the right answer."""

    name: str

    @property
    def label(self) -> str:
        return self.name

    @property
    def input_prefix(self) -> Path:
        return self.folder / "input"

    def error(self, output_prefix: Path) -> float:
        got = np.fromfile(f"{output_prefix}0", np.float32)
        return relative_error(got, np.fromfile(self.folder / "expected", np.float64))


def export(machine: Machine, name: str) -> Network:
    folder = machine.new_folder()
    output_of(sys.executable, HERE / "networks.py", name, folder)
    return Network(folder / "model.onnx", folder, name)


def peer_sides(machine: Machine, case: Network, peer: str) -> list[Side]:
    if not compare.is_installed(machine, peer):
        return []
    if peer == "onnxruntime":
        return compare.peer_sides(machine, case, peer)
    script = [sys.executable, str(HERE / "peers" / "time_torch_model.py")]
    environment = {"PYTHONPATH": str(HERE), "OMP_NUM_THREADS": "1"}
    return [Side(peer, script, [peer.removeprefix("torch-"), case.name], environment)]


def driver_peak_mib(machine: Machine) -> float:
    """That of a bare program which runs one cached kernel."""
    command = [machine.programs / "bare_start", machine.device.index, machine.scratch / "kernel"]
    output_of(*command)
    words = [*map(str, command), "stay"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        return peak_mib(process.pid)


def compare_models(machine: Machine, names: list[str], schedule: Schedule) -> dict[str, Any]:
    peers = ["torch-eager", "torch-graph"] if machine.is_gpu else ["onnxruntime"]
    driver_mib = driver_peak_mib(machine)

    def sides_of(case: Network) -> list[Side]:
        others = [side for peer in peers for side in peer_sides(machine, case, peer)]
        ours = nninfer_side(machine, case, "auto", "nninfer")
        if not machine.is_gpu:  # fills the cache, so that the compiler's memory is not counted
            subprocess.run(ours.command(case), input=b"", capture_output=True, check=False)
        return [ours, *others]

    cases = [export(machine, name) for name in names]
    titles = [title for peer in peers for title in (peer, "ratio", "MiB")]
    print_header("Model", "Plan, dispatches", "nninfer", "MiB", *titles)
    result: dict[str, Any] = {"rows": [], "passed": True, "driver_peak_mib": driver_mib}
    notes = [f"Of nninfer's peak, the driver takes {driver_mib:.0f} MiB."]
    for case, sides in measure(machine, cases, sides_of, schedule):
        ours, record = sides[0], compare.make_record(case, sides, peers, None)
        cells = [time_cell(ours), "-" if ours.failure else f"{ours.peak_mib:.0f}"]
        for peer in peers:
            best, ratio = compare.best_of(sides, peer), record["ratios"].get(peer)
            cells += [time_cell(best), f"{ratio:.2f}" if ratio else "-"]
            cells += [f"{best.peak_mib:.0f}" if best else "-"]
        print_row(case.label, plan_cell(ours), *cells)
        result["rows"].append(record)
        result["passed"] &= not ours.failure
        notes += failure_lines(case.label, sides)
    print("", *notes, sep="\n")
    return result
