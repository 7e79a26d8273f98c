"""Runs each side in a process of its own (see harness.h), and times them in turns."""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from cases import Case
from machine import Machine

AnyCase = TypeVar("AnyCase", bound=Case)


@dataclass(frozen=True)
class Schedule:
    rounds: int
    seconds: float  # of one side's turn
    patience: float  # seconds that set-up, or one turn, may take


@dataclass
class Side:
    """One way to run a case, and what became of it."""

    name: str
    program: list[str]
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    times_us: list[float] = field(default_factory=list)
    tails_us: list[float] = field(default_factory=list)  # the 99th percentile of each turn
    rest_seconds: float = 0  # after each turn
    peak_mib: float = 0
    error: float | None = None
    failure: str | None = None
    plan: dict[str, Any] = field(default_factory=dict)

    @property
    def median_us(self) -> float:
        return statistics.median(self.times_us)

    @property
    def p99_us(self) -> float:
        return statistics.median(self.tails_us)

    def time_over(self, other: "Side") -> float:
        """The median of each round's ratio, which slow drift does not move."""
        return statistics.median(a / b for a, b in zip(self.times_us, other.times_us, strict=True))

    def output_prefix(self, case: Case) -> Path:
        return case.folder / f"{self.name}.output"

    def command(self, case: Case) -> list[str]:
        place = "device" if case.on_device else "host"
        job = [str(case.input_prefix), str(self.output_prefix(case)), str(case.rows), place]
        return self.program + job + self.arguments

    def record(self) -> dict[str, Any]:
        if self.failure:
            return {"failure": self.failure}
        times = {"median_us": self.median_us, "rounds_us": self.times_us, "p99_us": self.p99_us}
        return {**times, "peak_mib": self.peak_mib, "error": self.error, "plan": self.plan}


def nninfer_side(
    machine: Machine, case: Case, strategy: str, name: str, tune_seconds: float = 0
) -> Side:
    arguments = [machine.choice, strategy, str(tune_seconds), *case.description]
    return Side(name, [str(machine.programs / "time_nninfer")], arguments)


def fastest(sides: Sequence[Side]) -> Side | None:
    return min((s for s in sides if not s.failure), key=lambda s: s.median_us, default=None)


def peak_mib(pid: int) -> float:
    """The most memory that a running process has had resident; 0 where the system does not say."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


class Worker:
    """A side's process. After a failure, which goes to the side, every method does nothing."""

    def __init__(self, case: Case, side: Side, stop_when_idle: bool) -> None:
        self.case, self.side, self.stop_when_idle = case, side, stop_when_idle
        self.log = case.folder / f"{side.name}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                side.command(case),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env=os.environ | case.environment | side.environment,
                process_group=0,
            )
        assert self.process.stdin and self.process.stdout
        self.requests, self.answers = self.process.stdin, self.process.stdout

    def kill(self) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def _fail(self, reason: str = "") -> None:
        self.kill()
        last_words = self.log.read_text(errors="replace").strip().splitlines()[-3:]
        status = f"ended with status {self.process.returncode}"
        self.side.failure = reason or " ".join(last_words) or status

    def _answer(self, deadline: float) -> str:
        if not select.select([self.answers], [], [], max(deadline - time.monotonic(), 0))[0]:
            self._fail("ran out of time; see --patience")
            return ""
        line = self.answers.readline().decode()
        if not line:
            self._fail()
        elif self.stop_when_idle:
            # Thread pools spin after their work is done, on cores that the next side needs.
            os.kill(self.process.pid, signal.SIGSTOP)
        return line

    def _resume(self) -> None:
        if self.stop_when_idle:
            os.kill(self.process.pid, signal.SIGCONT)

    def await_ready(self, deadline: float) -> None:
        self._answer(deadline)

    def take_turn(self, schedule: Schedule) -> None:
        if self.side.failure:
            return
        self._resume()
        with contextlib.suppress(BrokenPipeError):  # the missing answer reports it
            self.requests.write(f"{schedule.seconds}\n".encode())
        if answer := self._answer(time.monotonic() + schedule.patience):
            median, tail = map(float, answer.split())
            self.side.times_us.append(median)
            self.side.tails_us.append(tail)
            time.sleep(self.side.rest_seconds)

    def ask_to_end(self) -> None:
        if not self.side.failure:
            self.side.peak_mib = peak_mib(self.process.pid)
            self._resume()
            self.requests.close()

    def await_end(self, patience: float) -> None:
        try:
            if not self.side.failure and self.process.wait(patience) != 0:
                self._fail()
        except subprocess.TimeoutExpired:
            self._fail("did not end")

    def check(self) -> None:
        if self.side.failure:
            return
        prefix = self.side.output_prefix(self.case)
        self.side.error = self.case.error(prefix)
        if not self.side.error <= self.case.tolerance:
            self.side.failure = f"WRONG OUTPUT, relative error {self.side.error:.1e}"
        if (plan := Path(f"{prefix}plan")).exists():
            self.side.plan = json.loads(plan.read_text())


def _time_in_turns(workers: list[Worker], schedule: Schedule) -> None:
    for number in range(schedule.rounds):
        first = number % len(workers)
        for worker in workers[first:] + workers[:first]:
            worker.take_turn(schedule)
    for worker in workers:
        worker.ask_to_end()
    for worker in workers:
        worker.await_end(schedule.patience)
    for worker in workers:
        worker.check()


def measure(
    machine: Machine,
    cases: Sequence[AnyCase],
    sides_of: Callable[[AnyCase], list[Side]],
    schedule: Schedule,
) -> Iterator[tuple[AnyCase, list[Side]]]:
    """Sets up as many cases at once as the cores allow, then times each with the rest at rest."""
    wave_size = machine.cores if machine.is_gpu else max(machine.cores // 4, 1)
    for start in range(0, len(cases), wave_size):
        wave = [(case, sides_of(case)) for case in cases[start : start + wave_size]]
        workers: list[Worker] = []
        try:
            for case, sides in wave:
                workers.extend(Worker(case, side, not machine.is_gpu) for side in sides)
            deadline = time.monotonic() + schedule.patience
            for worker in workers:
                worker.await_ready(deadline)
            for case, sides in wave:
                _time_in_turns([worker for worker in workers if worker.case is case], schedule)
                shutil.rmtree(case.folder)
                yield case, sides
        finally:
            for worker in workers:
                worker.kill()
