"""The timing loop of harness.h, for the sides that are written in Python."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import TextIO


def take_turns(
    call: Callable[[], object], wait: Callable[[], object], calls: int, answers: TextIO
) -> None:
    """A sample is `calls` calls and one wait."""
    now, burst = time.perf_counter, range(calls)
    call()
    wait()
    print("ready", file=answers, flush=True)
    for line in sys.stdin:
        end = now() + float(line)
        samples: list[float] = []
        while not samples or now() < end:
            start = now()
            for _ in burst:
                call()
            wait()
            samples.append(now() - start)
        figures = statistics.median(samples), sorted(samples)[len(samples) * 99 // 100]
        print(*(seconds / calls * 1e6 for seconds in figures), file=answers, flush=True)
