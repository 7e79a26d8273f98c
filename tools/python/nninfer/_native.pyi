"""The C extension in ../native. Each function is the library's call of like name."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NewType, TypeVar

from numpy.typing import NDArray

T = TypeVar("T")
ModelHandle = NewType("ModelHandle", object)
SessionHandle = NewType("SessionHandle", object)
PortFields = tuple[str, str, list[int | None], bool, bool, list[str]]
Forms = tuple[tuple[object, object], ...]  # the shape and dtype of each array
Listener = Callable[..., object]  # takes the fields of an Event

def version() -> str: ...
def set_up_pocl() -> None: ...
def devices() -> list[tuple[int, str, Any, str, str, int, int, bool]]: ...
def load(
    path: bytes,
    files: tuple[tuple[bytes, bytes], ...],
    outputs: tuple[bytes, ...],
    hints: tuple[tuple[bytes, Sequence[int]], ...],
    half_tensors: bool,
    keep_sizes_open: bool,
    inputs: tuple[bytes, ...],
    states: tuple[tuple[bytes, bytes], ...],
    state_capacity: int,
    last_position: tuple[bytes, ...],
    keep_files: bool,
    replaceable: tuple[bytes, ...],
    jacobian: bytes | None,
    vjp: bytes | None,
    listener: Listener,
    /,
) -> ModelHandle: ...
def inspect(*arguments: object) -> str:
    """It takes what `load` does."""

def describe(
    model: ModelHandle, /
) -> tuple[str, list[PortFields], list[PortFields], list[PortFields], list[str], list[str], list[tuple[str, str]]]: ...
def doctor(self_test: ModelHandle, /) -> str: ...
def emit(model: ModelHandle, path: bytes, precision: int, /) -> None: ...
def open(
    model: ModelHandle,
    device: str | None,
    strategy: int,
    precision: int,
    resident: bool,
    waiting: int,
    cache_dir: bytes | None,
    threads: int,
    no_compile: bool,
    /,
) -> SessionHandle: ...
def clone(session: SessionHandle, /) -> SessionHandle: ...
def reshape(session: SessionHandle, shapes: tuple[Sequence[int], ...], /) -> list[PortFields]: ...
def run(
    session: SessionHandle,
    rows: int,
    input_forms: Forms,
    output_forms: Forms,
    inputs: tuple[object, ...],
    listener: Listener | None,
    /,
) -> tuple[NDArray[Any], ...] | None:
    """None, and nothing is run, unless the inputs are C-ordered, aligned and of those forms."""

def pick(names: tuple[str, ...], named: Mapping[str, T], /) -> tuple[T, ...]: ...
def label(names: tuple[str, ...], values: tuple[T, ...], /) -> dict[str, T]: ...
def prepare(
    session: SessionHandle,
    fewest: int,
    most: int,
    shortest: tuple[tuple[int, ...], ...],
    longest: tuple[tuple[int, ...], ...],
    /,
) -> None: ...
def save_bundle(session: SessionHandle, path: bytes, /) -> None: ...
def explain(session: SessionHandle, rows: int, /) -> str: ...
def verify(session: SessionHandle, rows: int, /) -> str: ...
def describe_parameters(model: ModelHandle, /) -> list[PortFields]: ...
def read_parameter(
    session: SessionHandle, name: bytes, is_double: bool, data: NDArray[Any], /
) -> None: ...
def replace_parameters(
    session: SessionHandle, replacements: tuple[tuple[bytes, bool, bytes], ...], /
) -> None: ...
def load_parameters(session: SessionHandle, path: bytes, partial: bool, /) -> None: ...
def describe_state(session: SessionHandle, /) -> tuple[int, list[PortFields]]: ...
def reset_state(session: SessionHandle, streams: tuple[int, ...] | None, /) -> None: ...
def read_state(session: SessionHandle, index: int, data: NDArray[Any], /) -> None: ...
def set_state(
    session: SessionHandle,
    index: int,
    first: int,
    count: int,
    shape: Sequence[int],
    data: NDArray[Any],
    /,
) -> None: ...
