"""A loaded network, and the calls that run it."""

import functools
import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import ArgumentError, InputError, ModelError
from ._frames import column_names, take
from ._ports import Array, Port, RowsDiffer, Shape, make_port, names, shown, split_all
from ._progress import Event, EventHandler, Listener, Progress
from ._sessions import Pool, Size, Span, end_of
from ._snapshot import Snapshot, snapshot
from ._state import StatePool
from ._weights import Opened, Weights, list_parameters, refuse_dropped

# In the order of the library's enums.
Strategy = Literal["auto", "fused", "layered"]
Precision = Literal["f32", "tf32", "f16"]
Waiting = Literal["fastest", "low-cpu"]

Shapes = Mapping[str, Sequence[int]]


def _choose(option: str, word: str, choices: Any) -> int:
    words = get_args(choices)
    if word not in words:
        raise ArgumentError(f"{option} is one of {', '.join(words)}, not {word!r}")
    return words.index(word)


def _encode(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _encode_all(names: str | Sequence[str]) -> tuple[bytes, ...]:
    return tuple(map(_encode, [names] if isinstance(names, str) else names))


class LoadOptions(NamedTuple):
    """In the order that `_native.load` takes them."""

    outputs: tuple[bytes, ...]
    hints: tuple[tuple[bytes, Shape], ...]
    half_tensors: bool
    keep_sizes_open: bool = False
    inputs: tuple[bytes, ...] = ()
    states: tuple[tuple[bytes, bytes], ...] = ()
    state_capacity: int = 0
    last_position: tuple[bytes, ...] = ()
    keep_files: bool = False
    replaceable: tuple[bytes, ...] = ()
    jacobian: bytes | None = None
    vjp: bytes | None = None


def inspect(
    path: str | os.PathLike[str], files: Mapping[str, bytes] | None = None
) -> dict[str, Any]:
    """Describes a model with no device, even an ONNX model that is not supported."""
    given = tuple((os.fsencode(name), bytes(data)) for name, data in (files or {}).items())
    options = LoadOptions((), (), False)
    return json.loads(_native.inspect(os.fsencode(path), given, *options, Listener(None, None)))


class Model:
    """A network from a .yaml, .onnx or .nnb file. docs/python.md describes the options.

    The device is opened by the first call that needs it. Any number of threads may call a model at
    once, unless it has state. A pickle holds the model's files, options, state and new weights.
    """

    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    states: tuple[Port, ...]
    parameters: tuple[Port, ...]  # those that are replaceable
    labels: tuple[str, ...]
    metadata: dict[str, str]
    optional_inputs: tuple[str, ...]  # they have defaults, which run() may replace

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: str | int | Sequence[int] | None = None,
        strategy: Strategy = "auto",
        precision: Precision | None = None,
        resident: bool = False,
        wait: Waiting = "fastest",
        cache_dir: str | os.PathLike[str] | None = None,
        outputs: str | Sequence[str] = (),
        half_tensors: bool = False,
        shape_hints: Shapes | None = None,
        files: Mapping[str, bytes] | None = None,
        threads: int = 0,
        state: Mapping[str, str] | None = None,
        state_capacity: int = 0,
        last_position: str | Sequence[str] = (),
        no_compile: bool = False,
        replaceable: str | Sequence[str] = (),
        jacobian: str | None = None,
        vjp: str | None = None,
    ) -> None:
        if isinstance(device, Sequence) and not isinstance(device, str):
            device = ",".join(map(str, device))
        if operator.index(threads) < 0:
            raise ArgumentError(f"threads is a count, or 0 for all, not {threads}")
        self._options = (
            None if device is None else str(device),
            _choose("strategy", strategy, Strategy),
            _choose("precision", precision or "f32", Precision),
            resident,
            _choose("wait", wait, Waiting),
            None if cache_dir is None else os.fsencode(cache_dir),
            threads,
            no_compile,
        )
        self._path = os.fsencode(path)
        self._files: dict[bytes, Snapshot] = {
            os.fsencode(name): bytes(data) for name, data in (files or {}).items()
        }
        self._load_options = LoadOptions(
            _encode_all(outputs),
            tuple((_encode(name), tuple(shape)) for name, shape in (shape_hints or {}).items()),
            half_tensors,
            states=tuple((_encode(a), _encode(b)) for a, b in (state or {}).items()),
            state_capacity=state_capacity,
            last_position=_encode_all(last_position),
            replaceable=_encode_all(replaceable),
            jacobian=None if jacobian is None else _encode(jacobian),
            vjp=None if vjp is None else _encode(vjp),
        )
        self._weights = Weights({})
        read = self._load(prepared=())
        self._files = self._files or {name: snapshot(name) for name in read}
        if precision == "f32" and self._path.lower().endswith(b".nnb"):
            own = inspect(path, files)["bundle"]["precision"]  # to the library, f32 is no choice
            if own != precision:
                raise ArgumentError(f"the bundle is compiled in {own}; for f32, load its model")

    def _contents(self) -> dict[bytes, bytes]:
        return {name: data[:] for name, data in self._files.items()}

    def _load(self, prepared: tuple[Size, ...]) -> set[bytes]:
        """Returns the names of the files that the model is made of."""
        events: list[Event] = []
        files, listener = tuple(self._contents().items()), Listener(None, events.append)
        model = self._handle = _native.load(self._path, files, *self._load_options, listener)
        self.name, inputs, outputs, states, labels, optional, metadata = _native.describe(model)
        self.inputs = tuple(make_port(*fields) for fields in inputs)
        self.outputs = tuple(make_port(*fields) for fields in outputs)
        self.states = tuple(make_port(*fields) for fields in states)
        self.labels, self.metadata = tuple(labels), dict(metadata)
        self._input_names = tuple(port.name for port in self.inputs)
        self._output_names = tuple(port.name for port in self.outputs)
        self.optional_inputs, self._optional = tuple(optional), frozenset(optional)
        self._overriding: dict[frozenset[str], Self] = {}
        self._whole: Self | None = None
        self.parameters = list_parameters(model)
        start = functools.partial(_native.open, model, *self._options)
        pool = functools.partial(self._weights.open, start, self.parameters), self.inputs, prepared
        self._pool = StatePool(*pool, self.states) if self.states else Pool(*pool)
        return {_encode(event.name) for event in events}

    def __getstate__(self) -> tuple[Any, ...]:
        pool = self._pool
        values = self.get_state() if self.states and pool.first else {}
        return (
            self._path,
            self._contents(),
            self._load_options,
            self._options,
            pool.prepared,
            values,
            self._weights.values,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._path, self._files, self._load_options, self._options, prepared, values, new = state
        self._weights = Weights(new)
        self._load(prepared)
        if values:
            self.set_state(values)

    def __repr__(self) -> str:
        return f"<nninfer.Model {self.name!r}: {names(self.inputs)} -> {names(self.outputs)}>"

    def __call__(
        self,
        *inputs: ArrayLike,
        progress: Progress | None = None,
        on_event: EventHandler | None = None,
    ) -> Array:
        """Runs a model that has one output. The inputs come in the model's order."""
        if len(self.outputs) != 1:
            raise ArgumentError(f"use run(), or load one of the outputs {names(self.outputs)}")
        return self._run(inputs, progress, on_event)[0]

    def run(
        self,
        inputs: Mapping[str, ArrayLike] | Any,
        *,
        progress: Progress | None = None,
        on_event: EventHandler | None = None,
    ) -> dict[str, Array]:
        """Runs any model, with inputs and outputs by name, or on a data frame.

        Other keys and columns are ignored.
        """
        if self._optional and (model := self._taking(inputs)) is not self:
            return model.run(inputs, progress=progress, on_event=on_event)
        if type(inputs) is not dict and column_names(inputs) is not None:
            inputs = {port.name: take(inputs, port, len(self.inputs) == 1) for port in self.inputs}
        try:
            ordered = _native.pick(self._input_names, inputs)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"run() takes a mapping with the keys {names(self.inputs)}") from None
        return _native.label(self._output_names, self._run(ordered, progress, on_event))

    def _run(
        self,
        inputs: tuple[ArrayLike, ...],
        progress: Progress | None,
        on_event: EventHandler | None,
    ) -> tuple[Array, ...]:
        listener = None if progress is None and on_event is None else Listener(progress, on_event)
        pool = self._pool
        session = pool.take()
        try:
            results = _native.run(
                session.handle, session.rows, session.takes, session.gives, inputs, listener
            )
            results = results or session.adapt_and_run(inputs, listener)
            return session.trim(results) if session.once else results
        except RowsDiffer as error:
            whole = self._taking_whole(inputs)
            if whole is None:
                raise InputError(*error.args) from None
        finally:
            pool.give(session)
        return whole._run(inputs, progress, on_event)

    def _variant(self, **changes: Any) -> Self:
        """The same files, loaded with other options."""
        variant = object.__new__(type(self))
        own = _encode_all([port.name for port in self.parameters])
        kept = tuple(name for name in own if name not in changes.get("inputs", ()))
        vars(variant).update(vars(self))
        variant._load_options = self._load_options._replace(**changes, replaceable=kept)
        variant._load(prepared=())
        return variant

    def _taking(self, inputs: Any) -> Self:
        """Defaults are folded as constants, so each choice of them to replace is a model."""
        fields = getattr(getattr(inputs, "dtype", None), "names", None)
        keys = inputs.keys() if hasattr(inputs, "keys") else fields or column_names(inputs) or ()
        given = self._optional.intersection(keys)
        if given and self.states:
            raise ArgumentError(f"a model with state keeps the default of {min(given)!r}")
        if given and given not in self._overriding:
            self._overriding[given] = self._variant(inputs=tuple(map(_encode, given)))
        return self._overriding[given] if given else self

    def _taking_whole(self, inputs: tuple[ArrayLike, ...]) -> Self | None:
        """Inputs that broadcast against each other are one row, of a model with open sizes."""
        if self.states:
            return None
        shapes = [np.shape(data) for data in inputs]
        hints = tuple(zip(map(_encode, self._input_names), shapes, strict=True))
        try:
            whole = self._whole or self._variant(hints=hints, keep_sizes_open=True)
            split_all(shapes, whole.inputs)
        except (InputError, ModelError):
            return None
        self._whole = whole
        return whole

    def prepare(self, rows: Span, shapes: Mapping[str, Sequence[Span]] | None = None) -> None:
        """Opens the device and compiles now, for calls of about `rows` rows.

        `shapes` gives the shape of a row for each input that has open sizes. The rows, and any
        such size, may be a `range`.
        """
        self._pool = self._pool.also_prepared_for(self._size(rows, shapes or {}))

    def compile(
        self, path: str | os.PathLike[str], calls: Iterable[Mapping[str, ArrayLike]] = ()
    ) -> None:
        """Writes a bundle for the sizes that were prepared, and for those that `calls` need.

        The calls are run in order, on a copy of the model. With neither, it is for one row.
        """
        copy, calls = self._variant(keep_files=True), list(calls)
        for size in self._pool.prepared or (() if calls else [self._size(1, {})]):
            copy._pool = copy._pool.also_prepared_for(size)
        for inputs in calls:
            copy.run(inputs)
        with copy._pool.session() as session:
            _native.save_bundle(session.handle, os.fsencode(path))

    def explain(self, rows: int = 1, shapes: Shapes | None = None) -> dict[str, Any]:
        """The plan for calls of `rows` rows, and why it was chosen."""
        return self._report(_native.explain, *end_of(self._size(rows, shapes or {}), -1))

    def verify(self, rows: int = 1, shapes: Shapes | None = None) -> dict[str, Any]:
        """Compares the device with the C reference, layer by layer, on random rows."""
        return self._report(_native.verify, *end_of(self._size(rows, shapes or {}), -1))

    def emit(self, path: str | os.PathLike[str]) -> None:
        """Writes NAME.cl, a function for your own kernels, and NAME.weights. See docs/emit.md."""
        if self._weights.values:
            raise ArgumentError(
                "emit writes the weights of the model's files, and these have been replaced: "
                "save the new ones, and load a model that names them"
            )
        _native.emit(self._handle, os.fsencode(path), self._options[2])

    def _size(self, rows: Span, shapes: Mapping[str, Sequence[Span]]) -> Size:
        for span in (rows, *(size for shape in shapes.values() for size in shape)):
            if isinstance(span, range) and (span.step != 1 or not span):
                raise ArgumentError(f"{span} must go up in steps of 1, and not be empty")
        if (rows.start if isinstance(rows, range) else operator.index(rows)) < 1:
            raise ArgumentError(f"rows must be at least 1, not {rows}")
        if unknown := shapes.keys() - self._input_names:
            raise ArgumentError(f"the model takes {names(self.inputs)}, not {min(unknown)!r}")
        chosen = tuple(tuple(shapes.get(port.name, port.shape)) for port in self.inputs)
        for port, shape in zip(self.inputs, chosen, strict=True):
            if None in shape:
                raise ArgumentError(f"'{shown(port)}' has an open size, so give it in `shapes`")
        return rows, cast(tuple[Shape, ...], chosen)

    def _report(
        self, make: Callable[[Any, int], str], rows: int, row_shapes: tuple[Shape, ...]
    ) -> dict[str, Any]:
        with self._pool.session() as session:
            session.reshape(row_shapes)
            return json.loads(make(session.handle, rows))

    def _state(self) -> StatePool:
        if not isinstance(self._pool, StatePool):
            raise ArgumentError("the model has no state: name it with `state`")
        return self._pool

    def reset_state(self, streams: ArrayLike | None = None) -> None:
        """Starts these streams again, given by their numbers or as a mask; by default, all."""
        self._state().reset(streams)

    def get_state(self) -> dict[str, Array]:
        """A copy of each state, with a row for each stream."""
        return self._state().read()

    def set_state(self, values: Mapping[str, ArrayLike], first: int = 0) -> None:
        """Replaces these states, in the streams from `first` on."""
        self._state().write(values, first)

    def _opened(self) -> Opened:
        if not self.parameters:
            raise ArgumentError(
                "the model has no parameters to replace: name them in `replaceable`"
            )
        return self._pool.opened()

    def get_parameters(self) -> dict[str, Array]:
        """A copy of each replaceable parameter."""
        return self._weights.read(self._opened())

    def set_parameters(
        self, values: Mapping[str, Any] | str | os.PathLike[str], *, partial: bool = False
    ) -> None:
        """New weights for this model and its clones, from a state dict or a safetensors file.

        That must hold every replaceable parameter, and may hold more. If `partial`, it may hold
        only some of them, but nothing else.
        """
        opened = self._opened()
        more = isinstance(values, Mapping) and len(values) > len(self.parameters)
        if more and not partial and self._initializers:
            refuse_dropped(cast(Mapping[str, Any], values), self._initializers)
        self._weights.write(opened, values, partial)

    @functools.cached_property
    def _initializers(self) -> frozenset[str]:
        """Their names, if the model is from an ONNX file."""
        if self._path.lower().endswith((b".yaml", b".yml")):
            return frozenset()
        files = tuple(self._contents().items())
        report = _native.inspect(self._path, files, *self._load_options, Listener(None, None))
        return frozenset(json.loads(report).get("onnx", {}).get("initializers", ()))

    def clone(self) -> Self:
        """A model that shares this one's kernels and weights, with a copy of its state."""
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))
        values = self.get_state() if self.states else {}
        clone._pool = self._pool.emptied()
        clone._pool.first = self._pool.first
        if values:
            clone.set_state(values)
        return clone

    def close(self) -> None:
        """Frees the device, once calls under way have ended. A later call opens it again."""
        self._pool = self._pool.emptied()
        self._whole, self._overriding = None, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
