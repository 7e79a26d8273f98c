"""Markdown tables that appear a row at a time."""

from collections.abc import Iterable

from rounds import Side


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


def format_us(microseconds: float) -> str:
    return f"{microseconds:,.{0 if microseconds >= 100 else 1 if microseconds >= 10 else 2}f}"


def time_cell(side: Side | None) -> str:
    return "-" if side is None or side.failure else format_us(side.median_us)


def plan_cell(side: Side) -> str:
    return f"{side.plan['strategy']}, {side.plan['dispatches']}" if side.plan else "-"


def failure_lines(label: str, sides: Iterable[Side]) -> list[str]:
    return [f"- {label}, {side.name}: {side.failure}" for side in sides if side.failure]
