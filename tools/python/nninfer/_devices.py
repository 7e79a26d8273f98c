"""The machine's OpenCL devices."""

from dataclasses import dataclass
from typing import Literal

from . import _native


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    kind: Literal["cpu", "gpu", "other"]
    platform: str
    driver: str
    compute_units: int
    global_bytes: int
    runs_on_caller: bool  # kernels run on the thread that launches them


def devices() -> list[Device]:
    """With none, this raises NoDeviceError, whose message says what to install."""
    return [Device(*fields) for fields in _native.devices()]


def set_up_pocl() -> None:
    """Makes small calls on a CPU many times faster, by setting PoCL's environment variables.

    Call it before the process first uses OpenCL, and before it starts other threads.
    """
    _native.set_up_pocl()
