"""Calls shared among all devices, beside each device alone, from host memory to host memory."""

from typing import Any

from cases import Mlp
from machine import Machine
from report import failure_lines, print_header, print_row, time_cell
from rounds import Schedule, Side, fastest, measure, nninfer_side

ROWS = [
    "tinyx1",
    "policyx1",
    "mnistx256",
    "policyx4096",
    "tinyx1048576",
    "mnistx65536",
    "fieldx262144",
]


def shares_cell(side: Side) -> str:
    parts = [part for part in side.plan.get("devices", []) if part["rows"]]
    return ", ".join(f"{p['device_index']}: {p['rows'] / side.plan['batch']:.0%}" for p in parts)


def compare_devices(machine: Machine, cases: list[Mlp], schedule: Schedule) -> dict[str, Any]:
    choices = [*(str(device.index) for device in machine.devices), "all"]

    def sides_of(case: Mlp) -> list[Side]:
        case.on_device = False
        # One core of several has no chance with a large batch, and its turns would be long.
        slow = {str(d.index) for d in machine.devices if d.units == 1 and case.rows > 256}
        sides = [nninfer_side(machine, case, "auto", name) for name in choices if name not in slow]
        for side in sides:
            side.arguments[0] = side.name
        return sides

    for device in machine.devices:
        print(f"- {device.index}: {device.name}")
    print()
    print_header("Network x rows", *choices, "Rows by device", "all over best")
    records, notes = [], []
    for case, sides in measure(machine, cases, sides_of, schedule):
        *alone, shared = sides
        best = fastest(alone)
        ratio = shared.time_over(best) if best and not shared.failure else None
        figure = f"{ratio:.2f}" if ratio else "-"
        cells = {side.name: time_cell(side) for side in sides}
        times = [cells.get(choice, "-") for choice in choices]
        print_row(case.label, *times, shares_cell(shared), figure)
        results = {side.name: side.record() for side in sides}
        records.append({"case": case.label, "all_over_best": ratio, "sides": results})
        notes += failure_lines(case.label, sides)
    print("", *notes, sep="\n")
    return {"rows": records, "passed": not notes}
