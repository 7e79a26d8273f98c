"""How far a right answer may lie from the judges'.

Each tensor has shadows: the same computation in float64, disturbed by a few of float32's roundings
wherever an implementation is free to round differently. Their spread is the tolerance, element by
element. Where it is as large as the value, the element is ill-conditioned and proves nothing.
"""

import numpy as np
from values import F32, SMALLEST

NOISE, MARGIN, RELATIVE, FLOOR = 2.0**-21, 8, 1e-5, 4 * SMALLEST

# These keep even the sign of a zero.
EXACT = set(
    "Abs ArrayFeatureExtractor Cast CastLike Ceil Concat Constant ConstantOfShape Dropout "
    "Expand EyeLike Flatten Floor Gather GatherElements GatherND Identity Imputer Neg OneHot Pad "
    "Compress DepthToSpace MaxUnpool SpaceToDepth TensorScatter "
    "Reshape Round Slice Split Squeeze Tile TopK Transpose Trilu Unsqueeze Where ZipMap".split()
)
# These are exact where the result fits, but may be fused with a neighbour.
ROUNDED_ONCE = set(
    "Add Binarizer Clip Div GlobalMaxPool LeakyRelu Max MaxPool Min Mod Mul OneHotEncoder PRelu "
    "Range ReduceMax ReduceMin Relu Sign Sub ThresholdedRelu".split()
)
# These are accurate for their very input. Any other operator answers for a disturbed one.
FUNCTIONS = set("Cos Erf Exp Log Pow Reciprocal Scaler Sin Sqrt Tanh".split())
# Under a large bias even float64 loses the products, so equal results need not be a tie.
BIASED = set("Conv ConvTranspose Gemm".split())
# A formula with a term of 1 in it is only as accurate as that term.
NEAR_ONE = set("Celu Elu Gelu LogSoftmax Mish ReduceLogSumExp Selu Softplus".split())


def widen(array):
    return array.astype(np.float64) if array is not None and array.dtype == F32 else array


def narrow(array):
    array = np.asarray(array)
    return array.astype(F32) if array.dtype == np.float64 else array


def noise(array, index, salt, keeps_ties=True):
    """Between -1 and 1. Odd shadows mirror even ones."""
    keys = narrow(array).reshape(-1).view(np.uint32) if keeps_ties else np.arange(array.size)
    bits = keys.astype(np.uint64) + np.uint64((index // 2 * 2 + salt + 1) << 32)
    for _ in range(3):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(29)
    return (bits / 2.0**63 - 1).reshape(array.shape) * (-1) ** index


def disturb(array, index, salt, keeps_ties=True):
    if array is None or array.dtype != np.float64:
        return array
    return np.asarray(array * (1 + NOISE * noise(array, index, salt, keeps_ties)))


def lost_a_term(call, result):
    """Where not even float64 holds a sum."""
    if call.operator not in ("Add", "Sub"):
        return False
    a, b = call.inputs[0], call.inputs[1] * (1 if call.operator == "Add" else -1)
    return (result - a != b) | (result - b != a)


def round_off(call, exact, index):
    operator = call.operator
    if exact.dtype != np.float64:
        return exact
    rounded = widen(narrow(exact))
    result = rounded
    if operator in ROUNDED_ONCE:
        inexact = (rounded != exact) | lost_a_term(call, exact)
        result = np.where(inexact, disturb(rounded, index, 0), rounded)
    elif operator not in EXACT:
        result = disturb(rounded, index, 0, keeps_ties=operator not in BIASED)
    if operator in NEAR_ONE:
        result = result + noise(exact, index, 1) * (NOISE if "Log" in operator else 1e-15)
    underflows = (result == 0) & (exact != 0)
    if index % 2:  # a device may flush
        result = np.where(abs(result) < SMALLEST, result * 0, result)
    else:  # and a fused computation need neither overflow nor underflow
        result = np.where(np.isinf(rounded) | (abs(rounded) < SMALLEST), exact, result)
    if operator in EXACT:
        return result
    # A sum whose terms all underflow is a zero of either sign.
    zero = np.where(underflows, np.copysign(0.0, -exact), 0.0 * (-1) ** index)
    return np.where(result == 0, zero, result)


def with_a_bias_for_each_key(call):
    """Broadcast, a bias would be disturbed alike for all keys, which a softmax does not see."""
    mask = call.input(3)
    if call.operator != "Attention" or mask is None or call.opset >= 24:
        return call.inputs
    keys = call.inputs[1].shape[-2] + (0 if call.input(4) is None else call.inputs[4].shape[-2])
    wide = np.broadcast_to(mask, (*mask.shape[:-1], keys)) if mask.shape[-1:] == (1,) else mask
    return [*call.inputs[:3], wide, *call.inputs[4:]]


def round_scores(call, y, index):
    """A linear model rounds its scores before their softmax, which magnifies that."""
    if call.get("post_transform") != "SOFTMAX" or y.dtype != np.float64:
        return y
    x = abs(call.inputs[0].astype(float))
    size = (x @ abs(np.reshape(call.get("coefficients"), (-1, x.shape[1]))).T).max(1, keepdims=True)
    return y * np.exp(NOISE * size * noise(y, index, 2, keeps_ties=False))


def shadow(call, compute, results, index):
    """The shadows of a node's results, from a call on its inputs' shadows."""
    operator = call.operator
    reals = any(result.dtype == F32 for result in results)
    if reals and operator not in EXACT | ROUNDED_ONCE | FUNCTIONS:
        keeps_ties = operator != "Attention"  # one large bias rounds each score differently
        inputs = [disturb(x, index, 1, keeps_ties) for x in with_a_bias_for_each_key(call)]
        if operator == "BatchNormalization":  # it subtracts first, and that loses nothing
            inputs[0], inputs[3] = call.inputs[0], call.inputs[3]
        if operator in ("Resize", "Upsample"):  # the scales decide the shape
            inputs[1:] = call.inputs[1:]
        call = call.on(inputs)
    outputs = [round_scores(call, widen(np.asarray(y)), index) for y in compute(call)]
    return [
        round_off(call, y.astype(widen(like).dtype).reshape(like.shape), index)
        for y, like in zip(outputs, results, strict=True)
    ]


def same(a, b):
    return (a == b) | ((a != a) & (b != b))


def compare(got, want, shadows):
    """Two masks: the elements that are wrong, and those that are too ill-conditioned to tell."""
    shadows = np.array([narrow(shadow) for shadow in shadows])
    steady = same(shadows, want).all(axis=0)
    if want.dtype != F32:
        return steady & (got != want), ~steady
    got, want, shadows = widen(got), widen(want), widen(shadows)
    finite = np.isfinite(want)
    size = abs(want) + (np.quantile(abs(want[finite]), 0.5, method="lower") if finite.any() else 0)
    spread = MARGIN * abs(shadows - want).max(axis=0)
    unsure = ~steady & ~(finite & (spread <= 0.05 * size + FLOOR))
    close = finite & (abs(got - want) <= RELATIVE * size + spread + FLOOR)
    signed = (want == 0) & steady & (np.signbit(shadows) == np.signbit(want)).all(axis=0)
    wrong_sign = signed & (got == 0) & (np.signbit(got) != np.signbit(want))
    return ~unsure & (~(close | same(got, want)) | wrong_sign), unsure
