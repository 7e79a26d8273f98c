"""A model with state has one session, which holds it."""

import operator
import threading
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import ArgumentError
from ._ports import Array, Port, convert, make_port, names, split_rows
from ._sessions import Pool, Session, Size
from ._weights import Opened


def _bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


class StatePool(Pool):
    def __init__(
        self,
        open_first: Callable[[], Opened],
        inputs: tuple[Port, ...],
        prepared: tuple[Size, ...],
        states: tuple[Port, ...],
    ) -> None:
        super().__init__(open_first, inputs, prepared)
        self.states, self.busy = states, threading.Lock()
        self.open_sizes = any(None in port.shape for port in states)
        self.give = self._release

    def take(self) -> Session:
        if not self.busy.acquire(blocking=False):
            raise ArgumentError("a model with state serves one call at a time: use a clone()")
        try:
            return super().take()
        except BaseException:
            self.busy.release()
            raise

    def _release(self, session: Session) -> None:
        if self.open_sizes:  # the outputs' shapes may follow the state's
            session.takes = ()
        self.idle.append(session)
        self.busy.release()

    def also_prepared_for(self, size: Size) -> Pool:
        with self.session() as session:
            session.prepare(size)
        if not self.open_sizes:  # or else these shapes may not suit a state that starts again
            self.prepared = tuple(dict.fromkeys([*self.prepared, size]))
        return self

    def emptied(self) -> Pool:
        return StatePool(self.open_first, self.inputs, self.prepared, self.states)

    def reset(self, streams: ArrayLike | None) -> None:
        with self.session() as session:
            if streams is None:
                return _native.reset_state(session.handle, None)
            chosen, count = np.asarray(streams), _native.describe_state(session.handle)[0]
            if chosen.dtype == bool and count and chosen.shape != (count,):
                raise ArgumentError(
                    f"a mask of {count} streams cannot have the shape {chosen.shape}"
                )
            indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.reshape(-1)
            if (indices < 0).any():
                raise ArgumentError("streams are counted from 0")
            if len(indices) == count > 1 and indices.max() <= 1 and len(set(indices)) < count:
                raise ArgumentError("a mask of streams is of bools; these would be their numbers")
            return _native.reset_state(session.handle, tuple(map(operator.index, indices)))

    def read(self) -> dict[str, Array]:
        arrays = {}
        with self.session() as session:
            count, ports = _native.describe_state(session.handle)
            for index, fields in enumerate(ports):
                port = make_port(*fields)
                shape = (count, *(size or 0 for size in port.shape))
                arrays[port.name] = array = np.empty(shape, port.dtype)
                _native.read_state(session.handle, index, _bytes_of(array))
        return arrays

    def write(self, values: Mapping[str, ArrayLike], first: int) -> None:
        indices = {port.name: index for index, port in enumerate(self.states)}
        if unknown := values.keys() - indices.keys():
            raise ArgumentError(f"the states are {names(self.states)}, not {min(unknown)!r}")
        if first < 0:
            raise ArgumentError("streams are counted from 0")
        arrays = {
            indices[name]: convert(x, self.states[indices[name]]) for name, x in values.items()
        }
        shapes = {i: split_rows(array.shape, self.states[i]) for i, array in arrays.items()}
        with self.session() as session:
            for index, (leading, shape) in shapes.items():
                count = leading[0] if leading else 1
                _native.set_state(
                    session.handle, index, first, count, shape, _bytes_of(arrays[index])
                )
