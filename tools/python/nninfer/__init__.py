"""Neural-network inference on any OpenCL device: nninfer.Model("model.onnx")(x)."""

from . import _driver, _native
from ._devices import Device, devices, set_up_pocl
from ._doctor import doctor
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
from ._model import Model, inspect
from ._onnxruntime import (
    ExecutionMode,
    GraphOptimizationLevel,
    InferenceSession,
    ModelMetadata,
    NodeArg,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from ._ports import Port
from ._progress import Event

_driver.offer_packaged()

__version__ = _native.version()

__all__ = [
    "ArgumentError",
    "Device",
    "DeviceError",
    "Error",
    "Event",
    "ExecutionMode",
    "FileError",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InputError",
    "Model",
    "ModelError",
    "ModelMetadata",
    "NoDeviceError",
    "NodeArg",
    "OutOfMemoryError",
    "PlanError",
    "Port",
    "RunOptions",
    "SessionOptions",
    "devices",
    "doctor",
    "get_available_providers",
    "get_device",
    "inspect",
    "set_default_logger_severity",
    "set_up_pocl",
]
