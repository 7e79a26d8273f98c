"""How well `auto` chooses: on random shapes, and across batch sizes."""

import itertools
import math
import os
import random
import statistics
from typing import Any

from cases import Mlp
from machine import Machine, output_of
from report import failure_lines, plan_cell, print_header, print_row, time_cell
from rounds import Schedule, Side, fastest, measure, nninfer_side

STRATEGIES = ["auto", "fused", "layered"]
CLOSE_ENOUGH = 1.15


def random_cases(machine: Machine, count: int, seed: int) -> list[Mlp]:
    """Widths and rows are spread evenly on a log scale; rows stop where a call would be long."""
    draw = random.Random(seed)
    most_flops, most_values = (1e11, 2**24) if machine.is_gpu else (4e9, 2**22)

    def spread(low: float, high: float) -> int:
        return round(math.exp(draw.uniform(math.log(low), math.log(high))))

    cases = []
    for _ in range(count):
        scale = spread(12, 2048)
        hidden = [spread(scale / 2, scale * 2) for _ in range(draw.randint(1, 4))]
        widths = [spread(4, scale * 2), *hidden, spread(2, scale)]
        activation = draw.choice(["relu", "relu", "tanh", "gelu"])
        row_flops = 2 * sum(a * b for a, b in itertools.pairwise(widths))
        most_rows = min(most_flops / row_flops, most_values / max(widths))
        rows = 1 if draw.random() < 0.25 else spread(2, most_rows)
        cases.append(machine.parse_case(f"{'-'.join(map(str, widths))}:{activation}x{rows}"))
    return cases


def tuned_side(machine: Machine, case: Mlp, seconds: float) -> Side:
    """Tunes into a cache of its own, which the other sides do not see."""
    side = nninfer_side(machine, case, "auto", "tuned")
    side.environment = {"NNINFER_CACHE_DIR": str(case.folder / "cache")}
    tuner = nninfer_side(machine, case, "auto", "tuner", seconds)
    output_of(*tuner.command(case), environment=os.environ | side.environment)
    return side


def make_record(case: Mlp, sides: list[Side]) -> dict[str, Any]:
    auto, fused, layered, *tuned = sides
    record: dict[str, Any] = {"case": case.label, "rows": case.rows}
    if not auto.failure:
        if best := fastest([fused, layered]):
            record["auto_over_best"] = auto.time_over(best)
        if best := fastest(tuned):
            record["tuning_gain"] = auto.time_over(best)
    return record | {"sides": {side.name: side.record() for side in sides}}


def print_summary(records: list[dict[str, Any]]) -> None:
    close = sum(record.get("auto_over_best", math.inf) <= CLOSE_ENOUGH for record in records)
    margin = f"{CLOSE_ENOUGH - 1:.0%}"
    print(f"\n`auto` is within {margin} of the best forced strategy in {close} of {len(records)}.")
    if gains := [record["tuning_gain"] for record in records if "tuning_gain" in record]:
        mean, least, most = statistics.geometric_mean(gains), min(gains), max(gains)
        print(f"Tuning gains {mean:.2f}x (geometric mean), from {least:.2f}x to {most:.2f}x.")


def compare_strategies(
    machine: Machine, cases: list[Mlp], tune_seconds: float, schedule: Schedule
) -> dict[str, Any]:
    def sides_of(case: Mlp) -> list[Side]:
        sides = [nninfer_side(machine, case, strategy, strategy) for strategy in STRATEGIES]
        return [*sides, tuned_side(machine, case, tune_seconds)] if tune_seconds else sides

    names = STRATEGIES + ["tuned"] * bool(tune_seconds)
    ratios = ["auto_over_best"] + ["tuning_gain"] * bool(tune_seconds)
    titles = [ratio.replace("_", " ") for ratio in ratios]
    print_header("Network x rows", "Plan, dispatches", *names, *titles)
    records, notes, passed = [], [], True
    for case, sides in measure(machine, cases, sides_of, schedule):
        record = make_record(case, sides)
        records.append(record)
        cells = [f"{record[ratio]:.2f}" if ratio in record else "-" for ratio in ratios]
        print_row(case.label, plan_cell(sides[0]), *map(time_cell, sides), *cells)
        notes += failure_lines(case.label, sides)
        # Only `fused` may refuse a network, and then it has not run.
        passed &= not any(s.failure and (s.name != "fused" or s.times_us) for s in sides)
    print_summary(records)
    print("", *notes, sep="\n")
    return {"rows": records, "passed": passed}
