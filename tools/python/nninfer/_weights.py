"""Live weights. The library keeps them while a device is open, and this for longer."""

import os
import threading
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._errors import ArgumentError, InputError
from ._ports import Array, Port, make_port, shown

if TYPE_CHECKING:
    from ._native import ModelHandle, SessionHandle

Values = dict[str, tuple[bool, bytes]]  # by name: whether it is float64, and its elements


@dataclass(eq=False)
class Opened:
    """A session that was opened, and not cloned. Its clones have its weights."""

    handle: "SessionHandle"
    parameters: tuple[Port, ...]


def list_parameters(model: "ModelHandle") -> tuple[Port, ...]:
    """NumPy has no bfloat16, so every narrow type is shown as float32."""
    return tuple(
        make_port(name, "float64" if kind == "float64" else "float32", shape, False, False, ())
        for name, kind, shape, *_ in _native.describe_parameters(model)
    )


def _name(port: Port) -> bytes:
    return port.name.encode(errors="surrogateescape")


def _elements(value: Any, port: Port) -> tuple[bool, bytes]:
    if hasattr(value, "detach"):  # PyTorch's, which may be on a GPU, or bfloat16
        value = value.detach().cpu()
        value = (value.float() if "bfloat" in str(value.dtype) else value).numpy()
    array = np.asarray(value)
    if array.shape != port.shape:
        raise InputError(f"the parameter '{shown(port)}' is {port.shape}, not {array.shape}")
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise InputError(f"the parameter '{shown(port)}' takes real numbers, not {array.dtype}")
    is_double = array.dtype.itemsize > 4
    return is_double, array.astype(np.float64 if is_double else np.float32, copy=False).tobytes()


def _choose(given: Mapping[str, Any], ports: Sequence[Port], partial: bool) -> Values:
    if partial and (unknown := given.keys() - {port.name for port in ports}):
        raise ArgumentError(f"there is no replaceable parameter {min(unknown, key=str)!r}")
    if not partial and (missing := [port for port in ports if port.name not in given]):
        raise InputError(f"the parameter '{shown(missing[0])}' is missing, and partial is not set")
    return {port.name: _elements(given[port.name], port) for port in ports if port.name in given}


def refuse_dropped(given: Mapping[str, Any], initializers: Collection[str]) -> None:
    """An exporter merges equal weights and folds some into others, out of a replacement's reach."""
    for name in given:
        if name not in initializers and "float" in str(getattr(given[name], "dtype", "")):
            raise InputError(
                f"the ONNX model has no initializer {name!r}. If its exporter merged or folded "
                "that weight, it cannot be replaced; if the model does not use it, leave it out"
            )


def _replace(opened: Opened, values: Values) -> None:
    own = [(_name(port), *values[port.name]) for port in opened.parameters if port.name in values]
    if own:
        _native.replace_parameters(opened.handle, tuple(own))


def _read(opened: Opened) -> dict[str, Array]:
    arrays = {}
    for port in opened.parameters:
        arrays[port.name] = array = np.empty([size or 0 for size in port.shape], port.dtype)
        _native.read_parameter(opened.handle, _name(port), array.itemsize > 4, array.reshape(-1))
    return arrays


class Weights:
    """A model shares this with its clones, which may have opened the device for themselves."""

    def __init__(self, values: Values) -> None:
        self.values = values  # it is replaced, never changed
        self.sessions: weakref.WeakSet[Opened] = weakref.WeakSet()
        self.lock = threading.Lock()

    def open(self, start: Callable[[], "SessionHandle"], parameters: tuple[Port, ...]) -> Opened:
        opened = Opened(start(), parameters)
        if parameters:
            with self.lock:
                _replace(opened, self.values)
                self.sessions.add(opened)
        return opened

    def read(self, opened: Opened) -> dict[str, Array]:
        with self.lock:
            return _read(opened)

    def write(
        self, opened: Opened, given: Mapping[str, Any] | str | os.PathLike[str], partial: bool
    ) -> None:
        with self.lock:
            if isinstance(given, str | os.PathLike):
                _native.load_parameters(opened.handle, os.fsencode(given), partial)
                values = _choose(_read(opened), opened.parameters, False)
            else:
                values = _choose(given, opened.parameters, partial)
                _replace(opened, values)
            self.values = self.values | values
            for other in set(self.sessions) - {opened}:
                _replace(other, values)
