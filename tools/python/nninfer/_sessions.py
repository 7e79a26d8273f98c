"""A session serves one thread at a time, so a model keeps as many as have been in use at once."""

import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from . import _native
from ._errors import ArgumentError
from ._frames import arrange
from ._ports import Array, Port, Shape, convert, make_port, names, split_all
from ._progress import Listener
from ._weights import Opened

if TYPE_CHECKING:
    from ._native import Forms, SessionHandle

Span = int | range
Size = tuple[Span, tuple[tuple[Span, ...], ...]]  # a call's rows, and each input's shape of a row


def end_of(size: Size, end: int) -> tuple[int, tuple[Shape, ...]]:
    """The least of these sizes for an `end` of 0, and the greatest for -1."""

    def pick(span: Span) -> int:
        return span[end] if isinstance(span, range) else span

    return pick(size[0]), tuple(tuple(map(pick, shape)) for shape in size[1])


class Session:
    """It remembers the shapes and types of the last call, since the next usually has the same."""

    def __init__(self, handle: "SessionHandle", inputs: tuple[Port, ...]) -> None:
        self.handle, self.inputs, self.rows = handle, inputs, 0
        self.takes: Forms = ()
        self.gives: Forms = ()
        self.once: set[int] = set()  # the outputs of which only the first row is returned

    def reshape(self, row_shapes: tuple[Shape, ...]) -> list[Port]:
        self.takes = self.gives = ()
        return [make_port(*fields) for fields in _native.reshape(self.handle, row_shapes)]

    def prepare(self, size: Size) -> None:
        (fewest, shortest), (most, longest) = end_of(size, 0), end_of(size, -1)
        self.takes = self.gives = ()
        _native.prepare(self.handle, fewest, most, shortest, longest)

    def adapt(self, shapes: Sequence[Shape]) -> None:
        leading, own_shapes, row_shapes = split_all(shapes, self.inputs)
        outputs = self.reshape(row_shapes)
        axes = [() if own_shapes and not port.batch_axis else leading for port in outputs]
        self.rows = math.prod(leading)
        self.gives = tuple(
            (axis + port.shape, port.dtype) for axis, port in zip(axes, outputs, strict=True)
        )
        self.once = {
            i
            for i, port in enumerate(outputs)
            if port.constant and not port.batch_axis and axes[i] and self.rows
        }

    def trim(self, results: tuple[Array, ...]) -> tuple[Array, ...]:
        return tuple(x[0, ...].copy() if i in self.once else x for i, x in enumerate(results))

    def adapt_and_run(
        self, inputs: Sequence[ArrayLike], listener: Listener | None
    ) -> tuple[Array, ...]:
        """For inputs that are not just like the last."""
        if len(inputs) != len(self.inputs):
            raise ArgumentError(f"the model takes {names(self.inputs)}, not {len(inputs)} inputs")
        arrays = tuple(map(convert, map(arrange, inputs, self.inputs), self.inputs))
        forms = tuple([(array.shape, array.dtype) for array in arrays])
        if forms != self.takes:
            self.adapt([array.shape for array in arrays])
            self.takes = forms
        results = _native.run(self.handle, self.rows, self.takes, self.gives, arrays, listener)
        assert results is not None
        return results


class Pool:
    """Opens the device when a session is first taken. Sessions close when they are dropped."""

    def __init__(
        self,
        open_first: Callable[[], Opened],
        inputs: tuple[Port, ...],
        prepared: tuple[Size, ...],
    ) -> None:
        self.open_first, self.inputs, self.prepared = open_first, inputs, prepared
        self.idle: deque[Session] = deque()
        self.give: Callable[[Session], None] = self.idle.append
        self.first: Opened | None = None
        self.opening = threading.Lock()

    def opened(self) -> Opened:
        with self.opening:
            if self.first is None:
                self.first = self.open_first()
            return self.first

    def take(self) -> Session:
        """The caller must `give` it back."""
        try:
            return self.idle.pop()
        except IndexError:
            pass
        # The first is only ever cloned, so that no other thread can be reshaping it.
        handle = _native.clone(self.opened().handle)
        session = Session(handle, self.inputs)
        for size in self.prepared:
            session.prepare(size)
        return session

    @contextlib.contextmanager
    def session(self) -> Iterator[Session]:
        session = self.take()
        try:
            yield session
        finally:
            self.give(session)

    def emptied(self) -> "Pool":
        """A pool like this one that has opened nothing."""
        return Pool(self.open_first, self.inputs, self.prepared)

    def also_prepared_for(self, size: Size) -> "Pool":
        """A pool with the same built kernels. This one's sessions may be in use, so they stay."""
        pool = Pool(self.open_first, self.inputs, tuple(dict.fromkeys([*self.prepared, size])))
        pool.first = self.first
        pool.idle.append(pool.take())
        return pool
