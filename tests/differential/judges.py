"""The right outputs of one node, from ONNX Runtime and ONNX's reference evaluator.

The evaluator works in float64, so it gives the digits. Where the two disagree, or one cannot run
the node, a rule from specification.py decides.
"""

import functools

import numpy as np
import onnx
import onnxruntime
import specification
from onnx import helper
from onnx.reference import ReferenceEvaluator
from rounding import narrow, same, widen
from values import F32

ML, ML_OPSET, MICROSOFT, PREVIEW = "ai.onnx.ml", 3, "com.microsoft", "ai.onnx.preview"


@functools.cache
def own_schemas():
    """Of ONNX Runtime's own operators, by their names in the table of operators."""
    found = onnxruntime.capi.onnxruntime_pybind11_state.get_all_operator_schema()
    return {
        f"{s.domain}.{s.name}".lstrip("."): s
        for s in found
        if s.domain == MICROSOFT or not (s.domain or onnx.defs.has(s.name))
    }


class Undecided(Exception):
    """Nothing says what the node should give."""


class Call:
    """A node with its inputs, which are None where they are left out."""

    def __init__(self, node, opset, inputs, model=None):
        self.node, self.opset, self.inputs = node, opset, inputs
        self.operator = f"{MICROSOFT}." * (node.domain == MICROSOFT) + node.op_type
        self.model = model or self.alone()

    def get(self, name, default=None):
        """An attribute."""
        found = [helper.get_attribute_value(a) for a in self.node.attribute if a.name == name]
        found = found[0] if found else default
        return found.decode() if isinstance(found, bytes) else found

    def input(self, index):
        return self.inputs[index] if index < len(self.inputs) else None

    def on(self, inputs):
        return Call(self.node, self.opset, inputs, self.model)

    def changed(self, opset=None, **attributes):
        """The same call with other attributes."""
        node = onnx.NodeProto()
        node.CopyFrom(self.node)
        del node.attribute[:]
        node.attribute.extend(a for a in self.node.attribute if a.name not in attributes)
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        return Call(node, opset or self.opset, self.inputs)

    def run(self):
        return runtime(self.model).run(None, {k: narrow(x) for k, x in self.feeds().items()})

    def evaluate(self):
        return evaluator(self.model).run(None, self.feeds())

    def feeds(self):
        return {f"x{i}": x for i, x in enumerate(self.inputs) if x is not None}

    def alone(self):
        """A model of this node for any shapes, as bytes."""
        node = onnx.NodeProto(op_type=self.node.op_type, domain=self.node.domain)
        node.attribute.extend(self.node.attribute)
        node.input.extend("" if x is None else f"x{i}" for i, x in enumerate(self.inputs))
        node.output.extend(f"y{i}" for i in range(len(self.node.output)))
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
            for name, x in self.feeds().items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
        graph = helper.make_graph([node], "node", inputs, outputs)
        return make_model(graph, self.opset).SerializeToString()


def make_model(graph, opset):
    versions = {"": opset, ML: ML_OPSET, MICROSOFT: 1, PREVIEW: 1}
    opsets = [helper.make_opsetid(*pair) for pair in versions.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


@functools.lru_cache(500)
def runtime(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


@functools.lru_cache(500)
def evaluator(model):
    return ReferenceEvaluator(onnx.load_from_string(model))


def attempt(compute, call):
    """None if the judge cannot run the node."""
    try:
        outputs = compute(call)
    except Exception:
        return None
    return outputs and [narrow(y) for y in outputs]


def agree(these, those):
    """Loosely: ONNX Runtime's functions and sums are less accurate than ours must be."""
    if these is None or those is None:
        return False
    for a, b in zip(these, those, strict=True):
        if a.shape != b.shape or a.dtype != b.dtype:
            return False
        close = same(a, b)
        if a.dtype == F32 and (finite := np.isfinite(a)).any():
            close |= finite & (
                abs(a - b) <= 1e-3 * (abs(a) + abs(a[finite]).mean(dtype=float)) + 1e-5
            )
        if not close.all():
            return False
    return True


def decide(call, notes):
    """Returns the node's outputs, and the function of a Call that computes them."""
    if reason := specification.undefined(call):
        raise Undecided(f"{call.operator}: {reason}")
    wide = call.on([widen(x) for x in call.inputs])
    first = None if specification.crashes_runtime(call) else attempt(Call.run, call)
    second = attempt(Call.evaluate, wide)
    settled = agree(second, first)
    for rule in specification.RULES.get(call.operator, ()):
        if not rule.applies(call) or (ruling := attempt(rule.formula, wide)) is None:
            continue
        sides = {"ONNX Runtime": first, "the evaluator": second}
        side = next((name for name in sides if agree(ruling, sides[name])), "neither judge")
        if not settled:
            notes.append(f"{rule.reason} (with {side})")
        elif side == "neither judge":
            raise Undecided(f"{call.operator}: its rule contradicts both judges")
        return ruling, rule.formula
    if settled:
        return second, Call.evaluate
    if first is None and second is None:
        raise Undecided(f"{call.operator}: neither judge runs it")
    if first is not None and second is not None:
        raise Undecided(f"{call.operator}: the judges disagree")
    notes.append(f"only {'the evaluator' if first is None else 'ONNX Runtime'} runs the node")
    return (second, Call.evaluate) if first is None else (first, Call.run)
