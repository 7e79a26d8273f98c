"""What generators build with: a graph whose nodes are judged as they are added."""

import functools
from dataclasses import dataclass

import judges
import numpy as np
import onnx
import rounding
import values
from onnx import helper, numpy_helper
from values import F32, I64

# Past NEWEST, ONNX Runtime may be no judge, so an opset is drawn only for what it changes.
OLDEST, NEWEST, LAST = 7, 25, 29
GENERATORS = {}  # by operator
CHAINS = {}


def generates(*operators):
    """Registers `function(graph, operator)`, which adds a node and returns its outputs."""

    def register(function):
        GENERATORS.update(dict.fromkeys(operators, function))
        return function

    return register


def chain(function):
    """Registers `function(graph)`, which adds several nodes."""
    CHAINS[function.__name__] = function
    return function


class Unsuitable(Exception):
    """The operator cannot take the tensor that the graph has reached."""


@dataclass
class Tensor:
    name: str
    value: np.ndarray
    shadows: list  # what the value might be under other roundings

    shape = property(lambda self: self.value.shape)
    rank = property(lambda self: self.value.ndim)
    dtype = property(lambda self: self.value.dtype)


@functools.cache
def schema(operator, opset):
    """None where the opset lacks the operator."""
    for domain, version in (("", opset), (judges.ML, judges.ML_OPSET)):
        if onnx.defs.has(operator, version, domain):
            return onnx.defs.get_schema(operator, version, domain)
    if operator.startswith(judges.PREVIEW):
        return onnx.defs.get_schema(operator.rpartition(".")[2], 1, judges.PREVIEW)
    return judges.own_schemas().get(operator)


def type_code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self, rng, shadows):
        self.rng, self.shadow_count = rng, shadows
        self.opset = NEWEST
        self.nodes, self.inputs, self.weights, self.outputs = [], [], [], []
        self.reached = None  # what the next generator takes as its first operand
        self.notes = []  # how disputes between the judges were settled
        self.lists_are_inputs = False  # and not constants, where an opset has them as operands
        self.narrow = False  # whether generators may meet narrow and unsigned integers
        self.open_batch = self.chance(0.3)
        self.strategy = self.pick("auto", "auto", "layered")
        self.raw_weights = self.chance(0.5)
        self.open_axes = self.pick(0, 0, 0.6, 1)  # the share of the inputs' axes that are open

    # ---- Choices ----

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def either_end(self, axis, rank):
        return int(axis) - rank * (self.opset >= 11 and self.chance(0.4))

    def axis(self, rank):
        return self.either_end(self.rng.integers(rank), rank)

    def axes(self, rank, least=1):
        chosen = self.rng.permutation(rank)[: self.between(least, rank)]
        return [self.either_end(axis, rank) for axis in chosen]

    def choose_opset(self, operator):
        """Each version of the operator is as likely as any other."""
        versions = {}
        for opset in range(OLDEST, LAST + 1):
            found = schema(operator, opset)
            if found and (opset <= NEWEST or found.since_version == opset):
                versions.setdefault(found.since_version, []).append(opset)
        self.opset = self.pick(*self.pick(*versions.values()))

    def types(self, operator, index=0):
        """Those of ours that the operator's input takes."""
        allowed = schema(operator, self.opset).inputs[index].types
        names = ("tensor(float)", "tensor(int64)", "tensor(int32)", "tensor(bool)")
        narrow = [t for t in values.NARROW if self.narrow and f"tensor({t})" in allowed]
        return [t for t, name in zip(values.TYPES, names, strict=True) if name in allowed] + narrow

    def has(self, operator, name):
        found = schema(operator, self.opset)
        return name in found.attributes or any(i.name == name for i in found.inputs)

    def shape(self, low=0, high=4, may_be_empty=True):
        rank = self.between(max(low, self.chance(0.8) and high > 0), high)
        return values.shape(self.rng, rank, may_be_empty)

    def within(self, shape):
        """A shape that broadcasts to this one."""
        kept = shape[self.pick(0, self.between(0, len(shape))) :]
        return tuple(1 if self.chance(0.25) else size for size in kept)

    def across(self, shape):
        """A shape that broadcasts with this one, and may widen it."""
        own = tuple(self.between(1, 3) if size == 1 else size for size in shape)
        return self.within((2, *own) if len(own) < 5 and self.chance(0.1) else own)

    def array(self, shape, dtype=F32, kinds=values.ANY):
        return values.draw(self.rng, shape, dtype, self.pick(*kinds))

    # ---- Tensors ----

    def leaf(self, name, value):
        return Tensor(name, value, [rounding.widen(value)] * self.shadow_count)

    def constant(self, value, dtype=None):
        plain = isinstance(value, float) and dtype is None
        self.weights.append(
            self.leaf(f"w{len(self.weights)}", np.array(value, F32 if plain else dtype))
        )
        return self.weights[-1]

    def input(self, value):
        # A file whose first axis is empty has no rows, so such an axis is emptied in the graph.
        if value.size == 0 and (value.shape[0] == 0 or self.chance(0.5)):
            empty = [axis for axis, size in enumerate(value.shape) if size == 0]
            whole = self.input(np.ones([max(size, 1) for size in value.shape], value.dtype))
            return self.add(
                "Slice", whole, starts=[0] * len(empty), ends=[0] * len(empty), axes=empty
            )
        self.inputs.append(self.leaf(f"x{len(self.inputs)}", np.asarray(value)))
        return self.inputs[-1]

    def operand(self, value, constant=0.5):
        return self.constant(value) if self.chance(constant) else self.input(value)

    def first(self, operator, low=0, high=4, kinds=values.ANY, shape=None, empty=True):
        """The first operand: what the graph has reached, or else a new tensor."""
        types, x = self.types(operator), self.reached
        if x is None:
            dtype = F32 if F32 in types and self.chance(0.4) else self.pick(*types)
            shape = self.shape(low, high, empty) if shape is None else shape
            return self.operand(self.array(shape, dtype, kinds), constant=0.08)
        if x.dtype not in types or not low <= x.rank <= high or not (empty or x.value.size):
            raise Unsuitable
        self.reached = None
        return x

    # ---- Nodes ----

    def add(self, operator, *operands, outputs=1, **settings):
        """Adds a node. A setting becomes an attribute or an input, as the opset has it, and is
        left out if it is None or the opset has neither. A number as an operand is a constant."""
        found = schema(operator, self.opset)
        settings = {key: value for key, value in settings.items() if value is not None}
        operands = list(operands)
        for formal in found.inputs[len(operands) :]:
            given = settings.get(formal.name)
            if self.lists_are_inputs and isinstance(given, list) and given:
                given = self.input(np.array(given, I64))
            operands.append(self.constant(given, I64) if isinstance(given, list | int) else given)
        while operands and operands[-1] is None:
            operands.pop()
        operands = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in operands]
        names = [f"t{len(self.nodes)}_{i}" for i in range(outputs)]
        node = helper.make_node(
            found.name, [x.name if x else "" for x in operands], names, domain=found.domain
        )
        node.attribute.extend(
            helper.make_attribute(key, value, attr_type=int(found.attributes[key].type))
            for key, value in settings.items()
            if key in found.attributes
        )
        self.nodes.append(node)
        call = judges.Call(node, self.opset, [x and x.value for x in operands])
        results, compute = judges.decide(call, self.notes)
        shadows = [
            rounding.shadow(call.on([x and x.shadows[k] for x in operands]), compute, results, k)
            for k in range(self.shadow_count)
        ]
        made = [Tensor(name, results[i], [s[i] for s in shadows]) for i, name in enumerate(names)]
        return made[0] if outputs == 1 else made

    # ---- The model ----

    def stored(self, tensor):
        if self.raw_weights:
            return numpy_helper.from_array(tensor.value, tensor.name)
        code = type_code(tensor.dtype)
        return helper.make_tensor(tensor.name, code, tensor.shape, tensor.value.ravel())

    def declared(self, x):
        batch = self.inputs[0].shape[:1]
        is_open = self.open_batch and x.rank and x.shape[:1] == batch
        shape = [None if self.chance(self.open_axes) else size for size in x.shape]
        shape = ["batch", *shape[1:]] if is_open else shape
        return helper.make_tensor_value_info(x.name, type_code(x.dtype), shape)

    def model(self, output_names):
        if not self.inputs:
            self.input(np.zeros(1, F32))
        graph = helper.make_graph(
            self.nodes,
            "differential",
            [self.declared(x) for x in self.inputs],
            [helper.make_empty_tensor_value_info(name) for name in output_names],
            [self.stored(w) for w in self.weights],
        )
        return judges.make_model(graph, self.opset)
