"""Draws the results of `sweep`, one panel for each."""

import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

STYLES: dict[str, dict[str, Any]] = {
    "fused": {"color": "#0072b2"},
    "layered": {"color": "#d55e00"},
    "auto": {"color": "black", "linestyle": "none", "marker": "o", "fillstyle": "none"},
}


def draw_panel(axes: Any, sweep: dict[str, Any]) -> None:
    for strategy, style in STYLES.items():
        timed = [row for row in sweep["rows"] if "median_us" in row["sides"][strategy]]
        times = [row["sides"][strategy]["median_us"] for row in timed]
        axes.loglog([row["rows"] for row in timed], times, label=strategy, **style)
    axes.set_title(f"{sweep['network']}\n{sweep['device']}", fontsize="medium")
    axes.set(xlabel="rows in a call", ylabel="microseconds")
    axes.grid(alpha=0.3)
    axes.legend()


def draw(sweeps: list[Path], output: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nninfer"})
    figure = Figure(figsize=(5 * len(sweeps), 4), layout="constrained")
    for number, path in enumerate(sweeps, 1):
        draw_panel(figure.add_subplot(1, len(sweeps), number), json.loads(path.read_text()))
    figure.savefig(output, metadata={"Date": None, "Creator": None})
