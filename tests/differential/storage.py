"""Storage types: narrow integers and reals, bitwise operators, and quantisation."""

import ml_dtypes
import numpy as np
import values
from chains import then
from graph import Unsuitable, chain, generates, type_code
from values import F32, I32, NARROW, PLAIN

BYTES = (np.dtype("u1"), np.dtype("i1"))
ON_INTEGERS = (
    "Abs Add ArgMax BitShift BitwiseAnd BitwiseNot BitwiseXor Cast Clip Concat Div Equal Expand "
    "Gather Greater LessOrEqual Max Min Mod Mul Neg Reshape Shape Sign Slice Sub Tile Transpose"
).split()


def whole(g, shape, dtype):
    return values.draw(g.rng, shape, np.dtype(dtype), "huge")


@chain
def narrow_integers(g):
    g.narrow = True
    x = g.input(g.array(g.shape(1, 3, may_be_empty=False), g.pick(*NARROW), ("huge", *values.ANY)))
    for _ in range(g.between(1, 3)):
        # ArgMax refuses a uint64.
        x = then(g, x, *(name for name in ON_INTEGERS if name != "ArgMax" or x.dtype != "u8"))
    return x


@chain
def narrow_reals(g):
    """Judges round after every step, so these are steps that lose nothing."""
    dtype = np.dtype(g.pick("f2", ml_dtypes.bfloat16) if g.opset >= 13 else "f2")
    x = g.add("Cast", g.input(g.array(g.shape(1, 3, may_be_empty=False))), to=type_code(dtype))
    if g.chance(0.5):
        x = g.add("Gather", x, g.operand(np.array([0, -1])), axis=g.axis(x.rank))
    if g.chance(0.5):
        x = g.add("Transpose", x)
    return g.add("Cast", x, to=type_code(F32))


@generates("BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor")
def bitwise(g, operator):
    g.narrow = True
    a = g.first(operator, kinds=("huge", "special", "wide"))
    if operator == "BitwiseNot":
        return g.add(operator, a)
    b = whole(g, g.across(a.shape), a.dtype)
    if operator == "BitShift":  # before opset 28, a shift by the whole width is undefined
        b = np.asarray(b % (8 * a.dtype.itemsize + 3 * (g.opset >= 28)), a.dtype)
    return g.add(operator, a, g.operand(b), direction=g.pick("LEFT", "RIGHT"))


def scales(g, shape=()):
    return g.constant(np.asarray(g.rng.uniform(0.01, 0.1, shape), F32))


@generates("DequantizeLinear", "QuantizeLinear")
def linear(g, operator):
    if g.reached:
        raise Unsuitable
    dtype = g.pick(*BYTES, *(("u2", "i2") if g.opset >= 21 else ()))
    shape = g.shape(1, 4, may_be_empty=False)
    axis, block, each = g.axis(len(shape)), None, ()
    if g.opset >= 21 and g.chance(0.3):
        block, each = g.pick(2, 3, 16), list(shape)
        each[axis] = -(-shape[axis] // block)
    elif g.opset >= 13 and g.chance(0.5):
        each = (shape[axis],)
    zero_point = g.operand(whole(g, tuple(each), dtype), constant=0.8)
    x = g.array(shape, F32, (*PLAIN, "wide")) if operator[0] == "Q" else whole(g, shape, dtype)
    operands = g.operand(x, constant=0.2), scales(g, each), zero_point
    return g.add(operator, *operands[: g.pick(2, 3, 3)], axis=axis, block_size=block)


@chain
def quantized_moves(g):
    """Whole numbers are moved, pooled and joined between their quantisation and its inverse."""
    g.opset = max(g.opset, 13)
    scale, zero_point = scales(g), g.constant(whole(g, (), g.pick(*BYTES)))
    x = g.add("QuantizeLinear", g.input(g.array((1, 4, 5, 6), F32, ["normal"])), scale, zero_point)
    moves = (
        lambda: g.add("MaxPool", x, kernel_shape=[2, 2]),
        lambda: g.add("Transpose", x, perm=[0, 1, 3, 2]),
        lambda: g.add("Slice", x, starts=[1], ends=[9], axes=[1]),
        lambda: g.add("Concat", x, g.pick(x, g.operand(whole(g, x.shape, x.dtype))), axis=1),
        lambda: g.add("Reshape", x, shape=[1, 0, -1, 2]),
    )
    for _ in range(g.between(1, 3)):
        x = g.pick(*moves)()
    return x if g.chance(0.2) else g.add("DequantizeLinear", x, scale, zero_point)


@generates("DynamicQuantizeLinear")
def dynamic(g, operator):
    x = g.first(operator, low=1, kinds=("normal", "positive", "wide"), empty=False)
    return g.add(operator, x, outputs=3)


@generates("ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul")
def product(g, operator):
    """Signed weights stay small, since ONNX Runtime's sums of two products saturate on AVX2."""
    if g.reached:
        raise Unsuitable
    units, inputs, settings = g.pick(1, 3, 17, 40), g.pick(1, 4, 33, 131, 1500), {}
    shapes = (*g.shape(1, 2, may_be_empty=False), inputs), (inputs, units)
    if "Conv" in operator:
        inputs = min(inputs, 131)
        shapes = (g.between(1, 2), inputs, 5, 4), (units, inputs, g.pick(1, 3), g.pick(1, 3))
        settings = {"pads": [g.between(0, 1)] * 4, "strides": [g.between(1, 2), 1]}
    dtype = g.pick(*BYTES)
    x, x_zero = g.input(whole(g, shapes[0], "u1")), g.operand(whole(g, (), "u1"), constant=0.7)
    w = whole(g, shapes[1], dtype) // dtype.type(1 + (dtype.kind == "i"))
    w = g.operand(w, constant=1 if "Conv" in operator else 0.8)
    each = (units,) if operator != "ConvInteger" and g.chance(0.4) else ()
    w_zero = g.constant(np.full(each, whole(g, (), dtype)))
    if "Integer" in operator:
        return g.add(operator, x, w, x_zero, w_zero, **settings)
    y_scale = g.constant(np.asarray(g.rng.uniform(0.2, 1) * inputs**0.5, F32))
    operands = [x, scales(g), x_zero, w, scales(g, each), w_zero, y_scale, np.uint8(128)]
    if operator == "QLinearConv" and g.chance(0.6):
        operands.append(g.constant(g.rng.integers(-9999, 9999, units), I32))
    return g.add(operator, *operands, **settings)


# ---- ONNX Runtime's own operators ----

MS = "com.microsoft."


def triple(g, *shape):
    if g.reached:
        raise Unsuitable
    return [g.input(whole(g, shape, "u1")), scales(g), g.constant(whole(g, (), "u1"))]


def result(g):
    return [scales(g), g.constant(whole(g, (), "u1"))]


@generates(MS + "QuantizeLinear", MS + "DequantizeLinear")
def contributed_linear(g, operator):
    x, scale, zero_point = triple(g, 2, g.between(1, 9))
    x = g.input(g.array(x.shape, F32, PLAIN)) if operator == MS + "QuantizeLinear" else x
    return g.add(operator, x, scale, zero_point)


@generates(*(MS + "QLinear" + name for name in "Add Mul Concat Where".split()))
def qlinear_pair(g, operator):
    width = g.between(1, 9)
    both = triple(g, 2, width) + triple(g, 2, width)
    if operator.endswith("Concat"):
        return g.add(operator, *result(g), *both, axis=g.between(0, 1))
    condition = [g.input(g.rng.random((2, width)) < 0.5)] if operator.endswith("Where") else []
    return g.add(operator, *condition, *both, *result(g))


@generates(MS + "QLinearAveragePool", MS + "QLinearGlobalAveragePool")
@generates(MS + "QLinearLeakyRelu", MS + "QLinearSigmoid", MS + "QLinearSoftmax")
def qlinear_single(g, operator):
    settings = {"kernel_shape": [2, 3], "channels_last": g.between(0, 1), "alpha": 0.2}
    out = [1 / 256, np.uint8(0)] if operator.endswith("Softmax") else result(g)
    return g.add(operator, *triple(g, 2, 3, 4, 5), *out, axis=g.axis(4), opset=13, **settings)


@generates(MS + "DynamicQuantizeMatMul", MS + "MatMulIntegerToFloat", MS + "QGemm")
def contributed_product(g, operator):
    inputs, units, swap = g.pick(5, 80), g.pick(3, 70), operator.endswith("Gemm") and g.chance(0.5)
    a, a_scale, a_zero = triple(g, 3, inputs)
    each = g.pick((), (units,))
    b = g.constant(whole(g, (units, inputs) if swap else (inputs, units), "u1"))
    b_scale, b_zero = scales(g, each), g.constant(whole(g, each, "u1"))
    if operator.endswith("Gemm"):
        c = g.constant(g.rng.integers(-9999, 9999, units), I32)
        return g.add(operator, a, a_scale, a_zero, b, b_scale, b_zero, c, transB=swap, alpha=0.5)
    bias = g.pick(None, g.constant(g.array((units,), F32, PLAIN)))
    if operator.endswith("ToFloat"):
        return g.add(operator, a, b, a_scale, b_scale, a_zero, b_zero, bias)
    return g.add(operator, g.input(g.array(a.shape, F32, ["normal"])), b, b_scale, b_zero, bias)


@generates(MS + "GatherBlockQuantized", MS + "MatMulNBits")
def blocks(g, operator):
    if g.reached:
        raise Unsuitable
    bits, block, count, units = g.pick(2, 4, 8), g.pick(16, 32), g.between(1, 3), g.pick(2, 7, 40)
    codes = whole(g, (units, count, block * bits // 8), "u1")
    zero_points = g.pick(None, whole(g, (units, -(-count * bits // 8)), "u1"))
    settings = {"bits": bits, "block_size": block}
    if operator.endswith("Quantized"):
        indices = g.input(g.rng.integers(-units, units, (2, 3)))
        table, each = codes.reshape(units, -1), scales(g, (units, count))
        return g.add(operator, table, indices, each, zero_points, **settings)
    inputs = block * count - g.pick(0, 3)
    x = g.input(g.array((2, g.pick(1, 9), inputs), F32, ["normal"]))
    weights = (
        codes,
        scales(g, (units, count)),
        zero_points,
    )  # the judge refuses a bias of unknown shape
    return g.add(operator, x, *weights, K=inputs, N=units, **settings)


@generates(MS + "QAttention")
def quantized_attention(g, operator):
    heads, size, width = g.between(1, 3), g.pick(4, 16), g.pick(5, 130)
    x, _, x_zero = triple(g, g.between(1, 3), g.between(1, 6), width)
    each = g.pick((), (3 * heads * size,))
    weight = g.constant(whole(g, (width, 3 * heads * size), "u1"))
    bias = g.constant(g.array((3 * heads * size,), F32, ["normal"]))
    operands = x, weight, bias, 1e-3 / width**0.5, scales(g, each), None, x_zero
    zero_point = g.constant(whole(g, each, "u1"))
    return g.add(operator, *operands, zero_point, num_heads=heads, unidirectional=g.pick(0, 1))


@generates(MS + "QEmbedLayerNormalization")
def quantized_embedding(g, operator):
    if g.reached:
        raise Unsuitable
    shape, size = (g.between(1, 3), g.between(1, 6)), g.pick(8, 19)
    ids = [g.input(g.rng.integers(0, top, shape).astype(I32)) for top in (9, 2)]
    shapes = (9, size), (7, size), (2, size), (size,), (size,)
    tables = [g.constant(g.rng.integers(0, 256, each).astype("u1")) for each in shapes]
    zero_points = [g.constant(whole(g, (), "u1")) for _ in shapes]
    operands = *ids, *tables, None, *(scales(g) for _ in shapes), *zero_points
    return g.add(operator, *operands, outputs=2, epsilon=1e-5)


@generates(MS + "DynamicQuantizeLSTM")
def quantized_lstm(g, operator):
    """One step, on values that the judge's own quantisation keeps as they are."""
    if g.reached:
        raise Unsuitable
    batch, inputs, units, directions = (
        g.between(*ends) for ends in ((1, 3), (2, 9), (2, 9), (1, 2))
    )

    def on_grid(*shape):
        steps = g.rng.integers(-128, 128, shape)
        steps[..., 0], steps[..., 1] = -128, 127
        return g.input((steps / 128).astype(F32))

    each = g.pick((directions,), (directions, 4 * units))
    weights = [g.constant(whole(g, (directions, n, 4 * units), "i1") // 8) for n in (inputs, units)]
    states = [on_grid(directions, batch, units) for _ in range(2)]
    bias = g.constant(g.array((directions, 8 * units), F32, ["normal"]))
    steps = [x for _ in weights for x in (scales(g, each), g.constant(np.zeros(each, "i1")))]
    operands = on_grid(1, batch, inputs), *weights, bias, None, *states, None, *steps
    direction = "forward" if directions == 1 else "bidirectional"
    return g.add(operator, *operands, outputs=3, hidden_size=units, direction=direction)
