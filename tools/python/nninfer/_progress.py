"""What a call reports while it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Event:
    kind: Literal["load", "compile", "tune", "start", "layer", "done"]
    name: str
    index: int
    count: int
    rows_done: int
    rows: int
    fused: bool
    device_ns: int


Progress = Callable[[int], object]
EventHandler = Callable[[Event], object]


class Listener:
    """Passes one call's events on, and counts the rows that have left the last layer."""

    def __init__(self, progress: Progress | None, on_event: EventHandler | None) -> None:
        self.progress, self.on_event, self.rows_done = progress, on_event, 0

    def __call__(self, *fields: Any) -> None:
        event = Event(*fields)
        if self.on_event is not None:
            self.on_event(event)
        ends = event.kind == "done" or (event.kind == "layer" and event.index == event.count - 1)
        if self.progress is not None and ends and event.rows_done > self.rows_done:
            self.progress(event.rows_done - self.rows_done)
            self.rows_done = event.rows_done
