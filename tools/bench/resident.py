"""Low-latency mode beside ordinary dispatch and the peers, for one row from host to host."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from cases import Mlp
from compare import BEFORE, is_installed, peer_sides
from machine import Machine
from report import failure_lines, format_us, print_header, print_row, time_cell
from rounds import Schedule, Side, fastest, measure, nninfer_side

ROWS = ["tinyx1", "fieldx1", "mnistx1", "policyx1"]
# Well past the idle limit: a GPU would give a kernel that is still waiting half of the next turn.
REST_SECONDS = 0.15
# A trip over the bus takes one of two times, a tenth apart, for as long as a session lasts.
GPU_PROCESSES = 8


def tail_cell(side: Side | None) -> str:
    return "-" if side is None or side.failure else format_us(side.p99_us)


def copies(side: Side, count: int) -> list[Side]:
    return [
        replace(side, name=f"{side.name}#{number}", times_us=[], tails_us=[])
        for number in range(count)
    ]


def pooled(sides: Sequence[Side]) -> list[Side]:
    """The copies of each side as one, with the mean of their times in each round."""
    groups: dict[str, list[Side]] = {}
    for side in sides:
        groups.setdefault(side.name.partition("#")[0], []).append(side)
    return [
        replace(
            group[0],
            name=name,
            failure=next((side.failure for side in group if side.failure), None),
            times_us=[fmean(times) for times in zip(*(s.times_us for s in group), strict=False)],
            tails_us=[fmean(tails) for tails in zip(*(s.tails_us for s in group), strict=False)],
        )
        for name, group in groups.items()
    ]


def compare_resident(machine: Machine, cases: Sequence[Mlp], schedule: Schedule) -> dict[str, Any]:
    wanted = ["torch-graph", "torch-compile"] if machine.is_gpu else ["onnxruntime"]
    wanted = [BEFORE] if machine.before else wanted
    peers = [peer for peer in wanted if is_installed(machine, peer)]
    notes = [f"- {peer} is not installed" for peer in wanted if peer not in peers]

    def sides_of(case: Mlp) -> list[Side]:
        resident = nninfer_side(machine, case, "auto", "resident")
        others = [side for peer in peers for side in peer_sides(machine, case, peer)]
        for side in [resident, *others] if machine.before else [resident]:
            side.environment["BENCH_RESIDENT"] = "1"
            side.rest_seconds = REST_SECONDS
        return [
            copy
            for side in [resident, nninfer_side(machine, case, "auto", "dispatched"), *others]
            for copy in copies(side, GPU_PROCESSES if machine.is_gpu and side.rest_seconds else 1)
        ]

    result: dict[str, Any] = {"rows": [], "passed": True}
    print_header("Network", "Groups", "Resident", "p99", "Dispatched", "Best peer", "p99", "Ratio")
    for case, processes in measure(machine, cases, sides_of, schedule):
        sides = pooled(processes)
        ours, peer = sides[0], fastest(sides[2:])
        if not ours.failure and not ours.plan["resident"]:
            ours.failure = f"not resident: {ours.plan['not_resident_because']}"
        ratio = peer.time_over(ours) if peer and not ours.failure else None
        print_row(
            case.label,
            "-" if ours.failure else ours.plan["crew"]["groups"],
            time_cell(ours),
            tail_cell(ours),
            time_cell(sides[1]),
            f"{time_cell(peer)} ({peer.name})" if peer else "-",
            tail_cell(peer),
            f"{ratio:.2f}" if ratio else "-",
        )
        records = {side.name: side.record() for side in sides}
        result["rows"].append({"case": case.label, "ratio": ratio, "sides": records})
        result["passed"] &= not ours.failure and not sides[1].failure
        notes += failure_lines(case.label, sides)
    print("", *notes, sep="\n")
    return result
