"""Neural-network inference on any OpenCL device: nninfer.Model("model.onnx")(x)."""

from . import _native
from ._devices import Device, devices, set_up_pocl
from ._errors import (
    ArgumentError,
    DeviceError,
    Error,
    FileError,
    InputError,
    ModelError,
    NoDeviceError,
    OutOfMemoryError,
    PlanError,
)
from ._model import Model
from ._ports import Port
from ._progress import Event

__version__ = _native.version()

__all__ = [
    "ArgumentError",
    "Device",
    "DeviceError",
    "Error",
    "Event",
    "FileError",
    "InputError",
    "Model",
    "ModelError",
    "NoDeviceError",
    "OutOfMemoryError",
    "PlanError",
    "Port",
    "devices",
    "set_up_pocl",
]
