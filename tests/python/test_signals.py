"""A process starts the drivers once, so this needs one of its own."""

import subprocess
import sys

SCRIPT = """
import signal, sys, nninfer
heard = []
for number in signal.SIGUSR1, signal.SIGFPE, signal.SIGABRT:
    signal.signal(number, lambda number, frame: heard.append(signal.Signals(number).name))
signal.signal(signal.SIGHUP, signal.SIG_IGN)
nninfer.set_up_pocl()
nninfer.Model(sys.argv[1])([[0.0, 1.0]])
for number in signal.SIGUSR1, signal.SIGFPE, signal.SIGABRT, signal.SIGHUP:
    signal.raise_signal(number)
print(*heard)
"""


def test_the_applications_handlers_still_run(root):
    command = [sys.executable, "-c", SCRIPT, root / "models/xor.yaml"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["SIGUSR1", "SIGFPE", "SIGABRT"]
