"""ONNX Runtime's interface over Model, so that its users change only their import.

docs/from-onnx-runtime.md says what is honoured.
"""

import enum
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ._devices import devices, set_up_pocl
from ._errors import ArgumentError, InputError, ModelError, NoDeviceError
from ._model import Model, inspect
from ._ports import Array, Port

CPU = "CPUExecutionProvider"
GPU_PROVIDERS = [f"{name}ExecutionProvider" for name in ("CUDA", "Tensorrt", "ROCM", "Dml")]
TYPE_NAMES = {"float32": "float", "float64": "double"}
Provider = str | tuple[str, Mapping[str, Any]]


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


def _refuse(what: str, instead: str) -> NoReturn:
    raise ArgumentError(f"nninfer cannot honour {what}; {instead}")


@dataclass(slots=True)
class SessionOptions:
    """Only the threads matter. The others tune ONNX Runtime, and change no result."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    optimized_model_filepath: str = ""
    use_deterministic_compute: bool = False  # on one device it always is
    _sizes: dict[str, int] = field(default_factory=dict)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        if not key.endswith(("allow_spinning", "disable_prepacking", "use_env_allocators")):
            _refuse(f"the setting {key!r} of {value!r}", "leave it out")

    def register_custom_ops_library(self, path: str) -> None:
        _refuse(f"the operators of {path}", "write them as layer plugins")


@dataclass(slots=True)
class RunOptions:
    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""
    terminate: bool = False


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _gpus() -> list[int]:
    set_up_pocl()
    try:
        return [device.index for device in devices() if device.kind == "gpu"]
    except NoDeviceError:
        return []


def get_available_providers() -> list[str]:
    """CUDA's name stands for any GPU, since that is the one that programs look for."""
    return [GPU_PROVIDERS[0], CPU] if _gpus() else [CPU]


def get_device() -> str:
    return "GPU" if _gpus() else "CPU"


def set_default_logger_severity(severity: int) -> None:
    logging.getLogger("nninfer").setLevel(10 * (severity + 1))


def _choose_device(
    providers: Sequence[Provider], options: Sequence[Mapping[str, Any]] | None
) -> tuple[str, str | int]:
    """The first provider that is there, or as in ONNX Runtime the CPU."""
    for index, provider in enumerate(providers):
        name, own = (provider, {}) if isinstance(provider, str) else provider
        if name == CPU:
            return CPU, "cpu"
        if name not in GPU_PROVIDERS or not (gpus := _gpus()):
            logging.getLogger("nninfer").warning("%s is not available", name)
            continue
        own = options[index] if options else own
        if any("stream" in key or "fp16" in key or "int8" in key for key in own):
            _refuse(f"the options of {name}", "nninfer.Model has `precision`")
        number = int(own.get("device_id", 0))
        if not 0 <= number < len(gpus):
            raise NoDeviceError(f"there is no GPU {number}: OpenCL has {len(gpus)}")
        return name, gpus[number]
    return CPU, "cpu"


def _node_arg(port: Mapping[str, Any]) -> NodeArg:
    kind = f"tensor({TYPE_NAMES.get(port['type'], port['type'])})"
    kind = f"seq(map({port['keys']},{kind}))" if "keys" in port else kind
    return NodeArg(port["name"], kind, port["shape"] or [])


def _with_others(declared: dict[str, Any], ports: Sequence[Port]) -> dict[str, Any]:
    for port in ports:
        shape = ["rows"] * port.batch_axis + [*port.shape]
        declared.setdefault(port.name, {"name": port.name, "type": port.dtype.name, "shape": shape})
    return declared


class InferenceSession:
    """Further keywords are Model's, such as `precision`."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **options: Any,
    ) -> None:
        set_up_pocl()  # its users have no line in which to ask for that
        self._session_options = sess_options or SessionOptions()
        if self._session_options.enable_profiling:
            _refuse("enable_profiling", "`nninfer bench --kernels` times each kernel")
        if self._session_options.optimized_model_filepath:
            _refuse("optimized_model_filepath", "Model.compile writes a bundle")
        options.setdefault("threads", self._session_options.intra_op_num_threads)
        if isinstance(path_or_bytes, bytes):
            self._path = "model.nnb" if path_or_bytes.startswith(b"\x89NNB") else "model.onnx"
            options["files"] = {self._path: path_or_bytes}
        else:
            self._path = os.fspath(path_or_bytes)
        self._options = options
        self._report = inspect(self._path, options.get("files"))
        self._given_device = "device" in options
        self.set_providers(providers, provider_options)

    def set_providers(
        self,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        self._provider = None
        options = dict(self._options)
        if providers and not self._given_device:
            self._provider, options["device"] = _choose_device(providers, provider_options)
        if hints := self._fixed_sizes():
            options.setdefault("shape_hints", hints)
        inputs, outputs = (
            {port["name"]: port for port in self._report[key]} for key in ("inputs", "outputs")
        )
        self._texts = [name for name, port in outputs.items() if port["type"] == "string"]
        if self._texts and len(self._texts) < len(outputs):
            options.setdefault("outputs", [name for name in outputs if name not in self._texts])
        self.model = model = Model(self._path, **options)
        # Options, a bundle's too, may drop ports that the file declares, or add others.
        for state in model.states:
            inputs.pop(state.name, None)
        kept = {*self._texts, *(port.name for port in model.outputs)}
        self._inputs = _with_others(inputs, model.inputs)
        self._outputs = _with_others({n: p for n, p in outputs.items() if n in kept}, model.outputs)

    def _fixed_sizes(self) -> dict[str, list[int]]:
        sizes = self._session_options._sizes
        shapes = {
            port["name"]: [sizes.get(size, size) for size in port["shape"]]
            for port in self._report["inputs"]
            if sizes.keys() & set(port["shape"] or ())
        }
        return {name: s for name, s in shapes.items() if all(isinstance(n, int) for n in s)}

    def get_providers(self) -> list[str]:
        if self._provider is None:
            return get_available_providers()
        return list(dict.fromkeys([self._provider, CPU]))

    def get_session_options(self) -> SessionOptions:
        return self._session_options

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(port) for port in self._inputs.values() if not port.get("optional")]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [_node_arg(port) for port in self._inputs.values() if port.get("optional")]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(port) for port in self._outputs.values()]

    def get_modelmeta(self) -> ModelMetadata:
        about = self._report.get("onnx", {})
        keys = ("producer", "graph_name", "domain", "description", "graph_description")
        producer, graph, domain, text, graph_text = (about.get(key, "") for key in keys)
        metadata = dict(self._report["metadata"])
        version = about.get("version", 0)
        return ModelMetadata(producer, graph, domain, text, graph_text, version, metadata)

    def io_binding(self) -> NoReturn:
        _refuse("an I/O binding", "run() copies nothing on a CPU, and Model keeps `state`")

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        if run_options is not None and run_options.terminate:
            raise ArgumentError("the run options say to terminate")
        names = output_names or self._outputs
        if not input_feed.keys() <= self._inputs.keys():
            unknown = min(input_feed.keys() - self._inputs.keys())
            raise InputError(f"the model has no input {unknown!r}; it has {list(self._inputs)}")
        results = self.model.run(input_feed)
        return [self._result(name, results) for name in names]

    @cached_property
    def _classes(self) -> list[Any]:
        as_text = any(port.get("keys") == "string" for port in self._outputs.values())
        return [*self.model.labels] if as_text or self._texts else [*map(int, self.model.labels)]

    def _result(self, name: str, results: Mapping[str, Array]) -> Any:
        if name not in self._outputs:
            raise ArgumentError(f"the model has no output {name!r}; it has {list(self._outputs)}")
        if name in self._texts:
            return self._best_classes(name, results)
        if "keys" not in self._outputs[name]:
            return results[name]
        rows = results[name].reshape(-1, len(self._classes)).tolist()
        return [dict(zip(self._classes, row, strict=True)) for row in rows]

    def _best_classes(self, name: str, results: Mapping[str, Array]) -> Array:
        """The library has no strings, but a classifier's label is the class of its best score."""
        scores = [x for x in results.values() if x.shape[-1:] == (len(self.model.labels),)]
        if not self._outputs[name].get("is_label") or len(scores) != 1:
            raise ModelError(
                f"the output {name!r} is text, which is not supported; name the others"
            )
        return np.array(self.model.labels, object)[scores[0].argmax(-1)]
