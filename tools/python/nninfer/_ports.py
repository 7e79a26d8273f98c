"""A model's inputs and outputs, and how arrays are made to fit them."""

import importlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError

Array = NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Port:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]  # of one row; None is a size that each call settles
    constant: bool  # an output that is the same for every row
    batch_axis: bool = True  # the model declares a leading axis that counts rows
    features: tuple[str, ...] = ()  # an input's name for each of its values, if it has any


def dtype_of(type_name: str) -> np.dtype[Any]:
    """NumPy has no bfloat16 of its own, and integers of 2 or 4 bits take a byte."""
    if type_name == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")
        except ImportError:
            raise ImportError("a bfloat16 input or output needs the package ml_dtypes") from None
    return np.dtype(re.sub("int[24]$", "int8", type_name))


def make_port(
    name: str,
    type_name: str,
    shape: Sequence[int | None],
    constant: bool,
    batch_axis: bool,
    features: Sequence[str],
) -> Port:
    return Port(name, dtype_of(type_name), tuple(shape), constant, batch_axis, tuple(features))


def shown(port: Port) -> str:
    """A name comes from a file, and must not start a line of its own in a message."""
    return "".join(c if c.isprintable() else "?" for c in port.name)


def names(ports: Sequence[Port]) -> str:
    return ", ".join(map(shown, ports))


def convert(data: ArrayLike, port: Port) -> Array:
    """Copies only if it must. Numbers are rounded to a float, but must fit any other type."""
    if hasattr(data, "filled") and np.ma.is_masked(data):
        raise InputError(f"'{shown(port)}' has masked values; replace them with its filled()")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"'{shown(port)}' is not an array: {error}") from None
    if array.dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        array = np.asarray(array.view(np.uint8) != 0)  # a view of bytes may hold any of them
    if array.ndim == 1 and array.size != 1 and set(port.shape) == {1}:
        array = array.reshape(-1, *port.shape)  # a column of values
    flags = array.flags
    if array.dtype is port.dtype and flags.c_contiguous and flags.aligned:
        return array
    if array.dtype.kind not in "biuf" and array.dtype.name != "bfloat16":
        raise InputError(f"'{shown(port)}' takes {port.dtype}, not {array.dtype}")
    with np.errstate(invalid="ignore", over="ignore"):
        converted: Array = np.require(array, port.dtype, ["C_CONTIGUOUS", "ALIGNED"])
    if not np.can_cast(array.dtype, port.dtype):
        rounds = port.dtype.kind not in "biu"
        lost = array[np.isinf(converted) & np.isfinite(array) if rounds else converted != array]
        if lost.size:
            raise InputError(f"'{shown(port)}' takes {port.dtype}, which cannot hold {lost[0]}")
    return converted


def split_rows(shape: Shape, port: Port) -> tuple[Shape, Shape]:
    """The axis that counts rows, which one row alone may lack, and a row's shape."""
    leading = len(shape) - len(port.shape)
    row = shape[leading:]
    if leading not in (0, 1) or any(
        a not in (b, None) for a, b in zip(port.shape, row, strict=True)
    ):
        wanted = ", ".join(["rows", *(str(size or "any") for size in port.shape)])
        raise InputError(f"'{shown(port)}' takes the shape ({wanted}), or one row, not {shape}")
    return shape[:leading], row


class RowsDiffer(InputError):
    """The inputs are no rows of this model, which may yet take each of them whole."""


def split_all(
    shapes: Sequence[Shape], ports: Sequence[Port]
) -> tuple[Shape, bool, tuple[Shape, ...]]:
    """The same for every input, and between them whether this is one row in the model's own shapes.

    The inputs must agree on the rows, but such a row has that axis only where a port declares it.
    """
    leading, rows = zip(*map(split_rows, shapes, ports), strict=True)
    if all(axis == (1,) * port.batch_axis for axis, port in zip(leading, ports, strict=True)):
        return max(leading), True, rows
    if len(set(leading)) > 1:
        found = ", ".join(f"'{shown(p)}' is {s}" for p, s in zip(ports, shapes, strict=True))
        raise RowsDiffer(f"the inputs differ in their rows: {found}")
    return leading[0], False, rows
