"""Data frames, of pandas, Polars or Arrow, as a model's inputs."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ._errors import InputError
from ._ports import Array, Port, Shape, shown


def column_names(data: Any) -> list[Any] | None:
    """None unless it is a frame."""
    names = getattr(data, "column_names", getattr(data, "columns", None))
    return None if names is None else list(names)


def _column(frame: Any, name: Any) -> Array:
    column = frame[name]
    values: Array = np.asarray(column)
    if values.dtype != object or not len(values):
        return values
    if np.ndim(values[0]):
        return np.array(values.tolist())
    if hasattr(column, "isna"):  # pandas's NA, among numbers or bools
        return np.array(np.where(column.isna(), np.nan, values).tolist())
    return values


def _table(frame: Any, names: Sequence[Any]) -> Array:
    columns = [_column(frame, name) for name in names]
    for name, column in zip(names, columns, strict=True):
        if column.dtype.kind not in "biuf" or column.ndim != 1:
            raise InputError(f"the column {name!r} does not hold a number in each row")
    return np.stack(columns, 1)


def _stack(frame: Any, names: Sequence[Any], port: Port) -> Array:
    table = _table(frame, names)
    return table.reshape(len(table), *(size or -1 for size in port.shape))


def _check_names(present: Sequence[Any], wanted: Sequence[str], port: Port) -> None:
    for name in wanted:
        if present.count(name) != 1:
            count = "more than one" if name in present else "no"
            raise InputError(f"the frame has {count} column {name!r}, for '{shown(port)}'")


def arrange(data: Any, port: Port) -> Any:
    """What is given for one input. Names that it has are matched with the input's features."""
    if (present := column_names(data)) is not None:
        if port.features:
            return take(data, port, alone=True)
        array = np.asarray(data)
        return _table(data, present) if array.dtype == object else array
    if len(port.features) > 1 and hasattr(data, "keys"):  # one row of a frame
        present = list(data.keys())
        if any(isinstance(name, str) for name in present):
            _check_names(present, port.features, port)
            return np.reshape([data[name] for name in port.features], cast(Shape, port.shape))
    return data


def take(frame: Any, port: Port, alone: bool) -> Array:
    """By the input's features, or its own name; or all columns in order, if it is `alone`."""
    present = column_names(frame) or []
    wanted = [port.name] if port.name in present and not port.features else port.features
    _check_names(present, wanted, port)
    if port.features:
        return _stack(frame, port.features, port)
    if wanted:
        column = _column(frame, port.name)
        return column.reshape(-1, *port.shape) if set(port.shape) == {1} else column
    size = None if None in port.shape else int(np.prod(np.array(port.shape)))
    if not alone or len(present) != (size or len(present)) or len(set(present)) < len(present):
        hint = f", and its {len(present)} columns are not the {size} values" if alone else ""
        raise InputError(f"the frame has no column '{shown(port)}'{hint}")
    return _stack(frame, present, port)
