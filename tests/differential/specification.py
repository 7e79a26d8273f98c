"""What the ONNX specification says where the judges disagree, and what it leaves open.

A rule never overrules two judges that agree. Reals come to a formula as float64.
"""

import itertools
import math
from collections import namedtuple

import numpy as np
from values import F32, I32, I64, LARGEST

Rule = namedtuple("Rule", "reason applies formula")
RULES = {}


def rule(operators, reason, applies=lambda call: True):
    def register(formula):
        for operator in operators.split():
            RULES.setdefault(operator, []).append(Rule(reason, applies, formula))
        return formula

    return register


def evaluator_is_right(operators, reason, applies=lambda call: True):
    rule(operators, reason, applies)(lambda call: call.evaluate())


def is_integer(call):
    return call.inputs[0].dtype.kind in "iu"


def has_nan(call):
    return np.isnan(call.inputs[0]).any()


def magnitude(array):
    return float(abs(array[np.isfinite(array)].astype(float)).max(initial=0))


def reduced_axes(call):
    given = call.get("axes", call.input(1))
    if given is not None and len(given):
        return tuple(given)
    return () if call.get("noop_with_empty_axes") else tuple(range(call.inputs[0].ndim))


# ---- What is left open ----

SQUARING = "LayerNormalization RMSNormalization LpNormalization Normalizer ReduceL2".split()
SUMMING = "AveragePool CumSum GlobalAveragePool Mean ReduceLogSum ReduceMean ReduceSum Sum".split()


def may_overflow(call):
    """Then the result depends on the order and the width of the arithmetic."""
    sizes = [magnitude(x) for x in call.inputs if x is not None]
    if call.operator in ("Conv", "Gemm", "MatMul"):
        return sizes[0] * sizes[1] > LARGEST / 1e3
    if call.operator in SQUARING:
        return sizes[0] ** 2 > LARGEST / 1e2
    if call.operator == "ReduceProd":
        sizes = abs(np.nan_to_num(call.inputs[0].astype(float), nan=1, posinf=1, neginf=1))
        logs = np.log(np.where(sizes == 0, 1, sizes))
        return any((np.maximum(s * logs, 0).sum(reduced_axes(call)) > 87).any() for s in (1, -1))
    return call.operator in SUMMING and max(sizes) > LARGEST / 1e2


def fits(reals, dtype):
    return (abs(reals) < 2.0 ** (8 * dtype.itemsize - 1)).all()


def hides_keys(call):
    windows = [call.get(f"{side}_window_size", -1) >= 0 for side in ("left", "right")]
    return call.input(3) is not None or call.get("is_causal") or any(windows)


def undefined(call):
    x, operator = call.input(0), call.operator
    if x is None:
        return None
    if x.dtype == F32 and may_overflow(call):
        return "a partial result may pass float32's range"
    if operator in ("Div", "Mod") and is_integer(call) and (call.inputs[1] == 0).any():
        return "an integer is divided by 0"
    if operator == "Pow" and is_integer(call) and (call.inputs[1] < 0).any():
        return "an integer has a negative exponent"
    if operator == "Pow" and is_integer(call) and call.inputs[1].dtype == F32:
        return (
            None if fits(x ** call.inputs[1].astype(float), x.dtype) else "the power does not fit"
        )
    if operator in ("Cast", "CastLike") and x.dtype.kind not in "iub":
        to = (
            call.inputs[1].dtype if operator == "CastLike" else {6: I32, 7: I64}.get(call.get("to"))
        )
        if to is not None and to.kind == "i" and not fits(x.astype(float), to):
            return "a real is out of the integers' range"
    rounds = operator in ("ReduceL2", "ReduceLogSum", "ReduceLogSumExp") and is_integer(call)
    if rounds and (operator == "ReduceLogSumExp" or magnitude(x) > 100):
        return "nothing says how a root or a logarithm of integers is rounded"
    if operator == "TopK" and np.isnan(x).any():
        return "NaN has no place in the order"
    if operator == "OneHot" and call.opset < 11 and (x < 0).any():
        return "an index is negative"
    if operator == "Attention" and hides_keys(call):
        parts = [call.input(i) for i in (0, 1, 2, 4, 5) if call.input(i) is not None]
        if not all(np.isfinite(part).all() for part in parts):
            return "by the text a hidden key takes no part, but by the formula its NaN spreads"
    if operator == "Range" and x.dtype == F32:
        start, limit, step = call.inputs
        if np.ceil((limit - start) / step) != np.ceil((float(limit) - float(start)) / float(step)):
            return "its length depends on the precision"
    if operator == "ReduceMean" and x.size == 0:
        return "there is nothing to average"
    if operator in SQUARING[:2] and call.get("epsilon") == 0 and 0 < magnitude(x) < 1e-18:
        return "the squares vanish, and there is no epsilon"
    return None


def crashes_runtime(call):
    """The processor traps on the least integer divided by -1."""
    if call.operator not in ("Div", "Mod") or not is_integer(call):
        return False
    a, b = call.inputs
    return ((a == np.iinfo(a.dtype).min) & (b == -1)).any()


# ---- Elements ----

evaluator_is_right("Pow", "a power of integers is exact, and wraps", is_integer)


@rule("Clip", "Clip's bounds default to the type's limits", lambda call: not is_integer(call))
def clip(call):
    low, high = call.get("min", call.input(1)), call.get("max", call.input(2))
    raised = np.maximum(call.inputs[0], -LARGEST if low is None else low)
    return [np.minimum(raised, LARGEST if high is None else high)]


@rule("Gelu", "Gelu is its formula, at full precision")
def gelu(call):
    x = call.inputs[0]
    if call.get("approximate") == "tanh":
        return [x / (1 + np.exp(-math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)))]
    return [x * np.vectorize(math.erfc, [float])(-x / math.sqrt(2)) / 2]


@rule("PRelu", "PRelu takes the slope only below 0")
def prelu(call):
    x, slope = call.inputs
    return [np.where(x < 0, slope * x, x)]


# ---- Layout ----

evaluator_is_right("Squeeze", "an empty list of axes is a list", lambda call: call.opset >= 13)


@rule("Slice", "going backwards, a start before the axis is its first element")
def slice_(call):
    x, parts = call.inputs[0], [slice(None)] * call.inputs[0].ndim
    names = ("starts", "ends", "axes", "steps")
    starts, ends, axes, steps = (call.get(name, call.input(i + 1)) for i, name in enumerate(names))
    for i, axis in enumerate(range(len(starts)) if axes is None else axes):
        step = 1 if steps is None else steps[i]
        parts[axis] = slice(max(starts[i], -x.shape[axis]), ends[i], step)
    return [x[tuple(parts)]]


@rule("Unsqueeze", "Unsqueeze's axes are the output's, in any order")
def unsqueeze(call):
    return [np.expand_dims(call.inputs[0], tuple(call.get("axes", call.input(1))))]


@rule("Pad", "Pad is NumPy's, and negative pads remove elements")
def pad(call):
    x, mode = call.inputs[0], call.get("mode", "constant")
    axes = range(x.ndim) if call.input(3) is None else call.input(3)
    pads = np.zeros((x.ndim, 2), int)
    pads[list(axes)] = np.reshape(call.get("pads", call.input(1)), (2, -1)).T
    cut = np.maximum(-pads, 0)

    def crop(y):
        return y[tuple(slice(a, max(n - b, 0)) for (a, b), n in zip(cut, y.shape, strict=True))]

    if mode != "constant":
        return [np.pad(crop(x), np.maximum(pads, 0), mode)]
    fill = call.get("value", 0) if call.input(2) is None else call.input(2)
    return [crop(np.pad(x, np.maximum(pads, 0), constant_values=fill))]


def whole_numbers(x):
    """Truncated. What no integer holds becomes one that matches nothing."""
    return x if x.dtype.kind == "i" else np.where(abs(x) < 2.0**63, x, -(2.0**63)).astype(I64)


@rule("OneHot", "OneHot casts its indices, and ignores those out of range")
def one_hot(call):
    x, depth, levels = call.inputs
    x, classes = whole_numbers(x)[..., None], np.arange(int(depth.item()))
    hot = (x == classes) | (x == classes - len(classes))
    return [np.moveaxis(np.where(hot, levels[1], levels[0]), -1, call.get("axis", -1))]


# ---- Along axes ----

evaluator_is_right(
    "ArgMax ArgMin ReduceLogSumExp ReduceMax ReduceMin",
    "reductions are NumPy's, which keep NaN",
    has_nan,
)
evaluator_is_right("LayerNormalization", "a norm is its equations, at full precision")


@rule("TopK", "TopK puts equals in the order of their indices")
def top_k(call):
    x, axis = call.inputs[0], call.get("axis", -1)
    k = int(np.ravel(call.get("k", call.input(1)))[0])
    reverse = np.invert if is_integer(call) else np.negative
    order = np.argsort(reverse(x) if call.get("largest", 1) else x, axis, kind="stable")
    indices = np.take(order, range(k), axis)
    return [np.take_along_axis(x, indices, axis), indices.astype(I64)]


@rule("LpNormalization", "LpNormalization gives 0 only where the norm is 0")
def lp_norm(call):
    x = call.inputs[0]
    norm = np.linalg.norm(x, call.get("p", 2), call.get("axis", -1), keepdims=True)
    return [x / np.where(norm == 0, 1, norm)]


@rule(
    "ReduceL1 ReduceProd ReduceSum ReduceSumSquare", "integers wrap in their own type", is_integer
)
def wrapping_reduction(call):
    return [np.asarray(call.evaluate()[0]).astype(call.inputs[0].dtype)]


@rule("ReduceMean", "a mean of integers is truncated, and never overflows", is_integer)
def integer_mean(call):
    x, axes = call.inputs[0], reduced_axes(call)
    total = np.asarray(x.astype(object).sum(axes, keepdims=bool(call.get("keepdims", 1))), object)
    count = math.prod(x.shape[axis] for axis in axes)
    return [np.where(total < 0, -(-total // count), total // count).astype(x.dtype)]


def log_softmax(x, axes):
    shifted = x - x.max(axes, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axes, keepdims=True))


@rule("LogSoftmax Softmax", "before opset 13, softmax spans all the axes from its own on")
def softmax(call):
    x, old = call.inputs[0], call.opset < 13
    axis = call.get("axis", 1 if old else -1) % x.ndim
    y = log_softmax(x, tuple(range(axis, x.ndim)) if old else axis)
    return [np.exp(y) if call.operator == "Softmax" else y]


@rule("BatchNormalization", "with one output, BatchNormalization uses the given statistics")
def batch_norm(call):
    x, *rest = call.inputs
    scale, bias, mean, variance = (p.reshape(p.shape + (1,) * (x.ndim - 1 - p.ndim)) for p in rest)
    return [(x - mean) / np.sqrt(variance + call.get("epsilon", 1e-5)) * scale + bias]


# ---- Products, windows and attention ----


@rule("Gemm", "a product of integers is exact, and wraps", is_integer)
def integer_gemm(call):
    a, b = (
        x.T if call.get(f"trans{name}") else x
        for x, name in zip(call.inputs[:2], "AB", strict=True)
    )
    c = 0 if call.input(2) is None else call.inputs[2]
    return [int(call.get("alpha", 1)) * (a @ b) + int(call.get("beta", 1)) * c]


def windows(call, index):
    """For each window along an axis: the positions in the input, and its size with the padding."""
    size, axes = call.inputs[0].shape[2 + index], call.inputs[0].ndim - 2
    stride, dilation = (call.get(name, [1] * axes)[index] for name in ("strides", "dilations"))
    span = (call.get("kernel_shape")[index] - 1) * dilation + 1
    before, after = call.get("pads", [0] * 2 * axes)[index::axes]
    auto_pad = call.get("auto_pad", "NOTSET")
    if auto_pad.startswith("SAME"):
        total = max(0, (math.ceil(size / stride) - 1) * stride + span - size)
        before = (total + (auto_pad == "SAME_LOWER")) // 2
        after = total - before
    rounded = math.ceil if call.get("ceil_mode") and auto_pad == "NOTSET" else math.floor
    count = rounded((before + size + after - span) / stride) + 1
    starts = [i * stride - before for i in range(count) if i * stride - before < size]
    taps = [np.arange(start, start + span, dilation) for start in starts]
    return [(at[(at >= 0) & (at < size)], (at < size + after).sum()) for at in taps]


@rule(
    "AveragePool MaxPool",
    "a pool's sizes follow its formulas, and NaN is an element",
    lambda call: len(call.node.output) == 1,
)
def pool(call):
    x = call.inputs[0]
    along = [windows(call, index) for index in range(x.ndim - 2)]
    results = []
    for window in itertools.product(*along):
        part = x[(..., *np.ix_(*(at for at, _ in window)))].reshape(*x.shape[:2], -1)
        padded = math.prod(count for _, count in window)
        count = padded if call.get("count_include_pad") else part.shape[-1]
        is_max = call.operator == "MaxPool"
        results.append(part.max(-1, initial=-np.inf) if is_max else part.sum(-1) / count)
    return [np.stack(results, -1).reshape(*x.shape[:2], *map(len, along))]


@rule("GlobalMaxPool", "a global pool spans every axis after the channels, and keeps NaN")
def global_max_pool(call):
    x = call.inputs[0]
    return [x.max(tuple(range(2, x.ndim)), keepdims=True)]


@rule("Attention", "a mask's numbers are added; before opset 24 its last axis broadcasts too")
def attention(call):
    inputs = list(call.inputs)
    if (mask := call.input(3)) is not None:
        keys = inputs[1].shape[-2] + (0 if call.input(4) is None else inputs[4].shape[-2])
        shape = (inputs[0].shape[-2], keys if call.opset < 24 else mask.shape[-1])
        mask = np.broadcast_to(mask, mask.shape[:-2] + shape)
        inputs[3] = mask.astype(float if mask.dtype.kind == "i" else mask.dtype)
    outputs = call.on(inputs).evaluate()
    if len(outputs) == 4 and not call.get("qk_matmul_output_mode"):  # the evaluator caps these too
        outputs[3] = call.on(inputs).changed(softcap=0.0).evaluate()[3]
    return outputs


@rule("RoiAlign", "before opset 16 a region is not shifted", lambda call: call.opset < 16)
def roi_align(call):
    return call.changed(16, coordinate_transformation_mode="output_half_pixel").evaluate()


# ---- ai.onnx.ml ----


@rule("LinearClassifier LinearRegressor", "a linear model's transform applies to its scores")
def linear(call):
    x, transform = call.inputs[0].astype(float), call.get("post_transform")
    scores = x @ np.reshape(call.get("coefficients"), (-1, x.shape[1])).T + call.get(
        "intercepts", 0
    )
    y = 1 / (1 + np.exp(-scores)) if transform == "LOGISTIC" else scores
    y = np.exp(log_softmax(scores, 1)) if transform == "SOFTMAX" else y
    labels = call.get("classlabels_ints")
    return [np.array(labels)[scores.argmax(1)], y] if labels else [y]


@rule("Normalizer", "Normalizer divides by max(X) or a norm, unless that is 0")
def normalizer(call):
    x, norm = call.inputs[0].astype(float), call.get("norm")
    divisor = x.max(-1) if norm == "MAX" else np.linalg.norm(x, int(norm[1]), axis=-1)
    return [x / np.where(divisor == 0, 1, divisor)[..., None]]


@rule("OneHotEncoder", "OneHotEncoder casts reals to integers")
def encoder(call):
    return [(whole_numbers(call.inputs[0])[..., None] == call.get("cats_int64s")).astype(float)]


@rule("Scaler", "Scaler works in float32")
def scaler(call):
    x = call.inputs[0]
    x = x.astype(F32).astype(float) if is_integer(call) else x
    return [(x - call.get("offset")) * call.get("scale")]


@rule("ZipMap", "the maps are compared as a matrix")
def zip_map(call):
    return [call.inputs[0]]
