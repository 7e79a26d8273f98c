"""What a call from Python adds to the same call from C."""

import statistics
import sys
from pathlib import Path
from typing import Any

from cases import Mlp
from machine import Machine
from report import failure_lines, print_header, print_row, time_cell
from rounds import Schedule, Side, measure

ROWS = ["tinyx1", "fieldx1", "mnistx1", "policyx1"]


def added_us(side: Side, c: Side) -> float:
    """The median of each round's difference."""
    return statistics.median(a - b for a, b in zip(side.times_us, c.times_us, strict=True))


def compare_python(machine: Machine, cases: list[Mlp], schedule: Schedule) -> dict[str, Any]:
    script = [sys.executable, str(Path(__file__).parent / "peers" / "time_python.py")]

    def sides_of(case: Mlp) -> list[Side]:
        case.on_device = False
        model = str(case.onnx_model)
        c = Side(
            "c", [str(machine.programs / "time_nninfer")], [machine.choice, "auto", "0", model]
        )
        return [c] + [Side(name, script, [machine.choice, name, model]) for name in ("call", "run")]

    print_header("Case", "C", "`model(x)`", "Added", "`model.run({...})`", "Added")
    rows: dict[str, Any] = {}
    failures: list[str] = []
    for case, sides in measure(machine, cases, sides_of, schedule):
        c, *others = sides
        cells = [time_cell(c)]
        for side in others:
            cells += [
                time_cell(side),
                "-" if side.failure or c.failure else f"{added_us(side, c):.1f}",
            ]
        print_row(case.label, *cells)
        rows[case.label] = {side.name: side.record() for side in sides}
        failures += failure_lines(case.label, sides)
    print("", *failures, sep="\n")
    return {"rows": rows, "passed": not failures}
