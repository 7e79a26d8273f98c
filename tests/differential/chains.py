"""Several nodes: what the rewrites match, what they must narrowly not match, and anything else."""

import contextlib
import math

import numpy as np
import products
from graph import GENERATORS, Unsuitable, chain, schema, type_code
from values import BOOL, F32, FINITE, I32, I64, PLAIN, SUMMABLE

ACTIVATIONS = ("Relu", "Tanh", "Sigmoid", "LeakyRelu", "Elu", "Clip", "PRelu", "Softplus")
MOVES = ("Transpose", "Transpose", "Reshape", "Slice", "Pad", "Expand", "Concat", "Gather", "Tile")


def then(g, x, *operators):
    """One of the operators on `x`, or else `x` itself, if the one drawn cannot take it."""
    operator, g.reached = g.pick(*operators), x
    if schema(operator, g.opset) and x.value.size < 20000:
        with contextlib.suppress(Unsuitable):
            x = GENERATORS[operator](g, operator)
    g.reached = None
    if g.chance(0.05) and not isinstance(x, list):
        g.outputs.append(x)  # a second reader, which a rewrite must respect
    return g.pick(*x) if isinstance(x, list) else x


def near(g, number):
    """Mostly the constant that a rewrite looks for."""
    value = number * g.pick(*[1] * 12, 1.002, -1, 2)
    return np.full(g.pick(*[()] * 6, (1,), (1, 1, 1)), value, F32)


def commuted(g, operator, a, b):
    return g.add(operator, *g.pick((a, b), (b, a)))


@chain
def anything(g):
    x = g.input(g.array(g.shape(1), g.pick(F32, F32, F32, I64, I32, BOOL), SUMMABLE))
    for _ in range(g.between(3, 7)):
        earlier, x = x, then(g, x, *sorted(set(GENERATORS) - {"ZipMap"}))
        if (
            (x.shape, x.dtype) == (earlier.shape, earlier.dtype)
            and x.dtype != BOOL
            and g.chance(0.2)
        ):
            x = commuted(g, g.pick("Add", "Sub", "Mul"), x, earlier)
    return x


@chain
def moves(g):
    x = g.input(g.array(g.shape(2), g.pick(F32, F32, I64, BOOL)))
    for _ in range(g.between(2, 5)):
        x = then(g, x, *MOVES, "Split", "Squeeze", "Unsqueeze", "Flatten")
        if x.rank > 1 and g.chance(0.2):  # transposes that cancel, or nearly
            perm = g.rng.permutation(x.rank)
            x = g.add("Transpose", x, perm=perm.tolist())
            x = g.add("Transpose", x, perm=g.pick(np.argsort(perm), perm).tolist())
    return x


@chain
def joined_slices(g):
    """Like parts of one value, as where an image's pixels are sorted by parity."""
    x = g.input(g.array([2 * g.between(1, 5) for _ in range(g.between(2, 4))], F32, PLAIN))
    g.opset = max(g.opset, 10)
    axes = [int(axis) for axis in g.rng.permutation(x.rank)[:2]]
    corners = g.rng.permutation([[0, 0], [1, 0], [0, 1], [1, 1]])[: g.pick(2, 3, 4, 4)]
    corners = g.pick(corners.tolist(), sorted(corners.tolist()))
    parts = [
        g.add("Slice", x, starts=corner, ends=[99, 99], axes=axes, steps=[2, 2])
        for corner in corners
    ]
    return then(g, g.add("Concat", *parts, axis=g.axis(x.rank)), "Transpose")


def affine(g, x, axis):
    """A shift or a scale for each feature: a scaler's, a batch norm's, or an awkward one."""
    if axis == 1 % x.rank and x.rank <= 4 and g.chance(0.25):
        return then(g, x, "BatchNormalization", "Scaler")
    features = tuple(size if i == axis else 1 for i, size in enumerate(x.shape))
    shape = g.pick(features, features[axis:], features[axis:], (), g.within(x.shape))
    operator = g.pick("Add", "Sub", "Mul", "Div")
    constant = g.array(shape, F32, (*FINITE, "special"))
    if g.chance(0.6):  # the statistics of the data
        centre = np.nan_to_num(x.value.astype(float), posinf=0, neginf=0)
        others = tuple(i for i in range(x.rank) if i != axis)
        mean, size = centre.mean(others), np.sqrt((centre**2).mean(others)) + 1e-30
        fitted = {"Add": -mean, "Sub": mean, "Mul": 1 / size, "Div": size}[operator]
        constant = fitted.astype(F32).reshape(features[axis:])
    swapped = g.chance(0.1 if operator == "Div" else 0.3)
    return g.add(operator, *((constant, x) if swapped else (x, constant)))


def affines(g, x, axis):
    for _ in range(g.between(0, 3)):
        x = affine(g, x, axis)
    return x


def dense(g, x, units):
    weight = g.array((x.shape[-1], units), F32, ("normal", "normal", "normal", *FINITE))
    bias = g.array((units,), F32, PLAIN)
    if x.rank == 2 and g.chance(0.5):
        turned = g.pick(None, 1)
        return g.add("Gemm", x, weight.T.copy() if turned else weight, bias, transB=turned)
    y = g.add("MatMul", x, weight)
    return g.add("Add", y, bias) if g.chance(0.5) else y


@chain
def folds_around_dense(g):
    shape = (*g.pick((1,), (4,), (9,), (2, 3), (150,)), products.width(g))
    centre, spread = g.pick(0, 0, 1, 3, 1e3, 1e6), g.pick(1, 1, 1e-3, 1e-6, 1e4)
    x = g.input((centre + spread * g.array(shape, F32, (*PLAIN, *PLAIN, "special"))).astype(F32))
    for _ in range(g.between(1, 2)):
        x = dense(g, affines(g, x, x.rank - 1), products.width(g))
        x = affines(g, x, x.rank - 1)
        x = then(g, x, *ACTIVATIONS) if g.chance(0.4) else x
    return x


@chain
def centred_then_dense(g):
    """Data far from 0 beside its spread. Folded into the bias, its shift would cancel."""
    width, spread = products.width(g), g.pick(1, 1e-3, 1e-5)
    centre = g.array((width,), F32, ["positive"]) * F32.type(g.pick(0.25, 1, 1, 100))
    x = g.input((centre + spread * g.array((5, width), F32, ["normal"])).astype(F32))
    factor, zeros = np.full(width, g.pick(1, 1 / spread), F32), np.zeros(width, F32)
    kind = g.pick("Sub", "Add", "Scaler", "BatchNormalization")
    if kind == "Scaler":
        x = g.add(kind, x, offset=centre.tolist(), scale=factor.tolist())
    elif kind == "BatchNormalization":
        x = g.add(kind, x, factor, zeros, centre, zeros + 1)
    else:
        x = g.add(kind, x, centre if kind == "Sub" else -centre)
        x = g.add("Mul", x, factor) if g.chance(0.5) else x
    y = g.add("MatMul", x, g.array((width, products.width(g)), F32, ["normal"]))
    return g.add("Mul", y, 1.0 / spread) if g.chance(0.5) else y


@chain
def around_windows(g):
    """Folds into a convolution, and what moves when its channels go last."""
    x = products.image(g, "Conv")
    for _ in range(g.between(1, 2)):
        g.reached = x = then(g, x, "Pad") if g.chance(0.3) else affines(g, x, 1)
        if x.rank not in (3, 4) or not x.value.size:
            break
        x = (
            products.conv(g, "Conv", PLAIN)
            if g.chance(0.7)
            else then(g, x, "MaxPool", "AveragePool")
        )
        x = then(g, affines(g, x, 1), *ACTIVATIONS, "Concat", "Pad", "Add", "Mul", "MaxPool")
        if not x.value.size:
            break
    return then(
        g, x, *MOVES, "ReduceMean", "ReduceMax", "ReduceSum", "GlobalAveragePool", "Softmax"
    )


@chain
def spelt_activation(g):
    x, kind = g.input(g.array(g.shape(1), F32, SUMMABLE)), g.pick("silu", "erf", "tanh", "relu")
    if kind == "relu":
        return commuted(g, g.pick("Max", "Max", "Min"), x, np.zeros(g.within(x.shape), F32))
    if kind == "silu":
        steep = commuted(g, "Mul", x, g.pick(1.702, -1.0, 0.0)) if g.chance(0.4) else x
        return commuted(g, "Mul", x, g.add("Sigmoid", steep))
    if kind == "erf":
        scaled = g.pick(("Div", math.sqrt(2)), ("Mul", math.sqrt(0.5)))
        gate = g.add("Erf", g.add(scaled[0], x, near(g, scaled[1])))
    else:
        cube = g.add("Pow", x, 3.0) if g.chance(0.5) else g.add("Mul", x, g.add("Mul", x, x))
        inner = commuted(g, "Add", x, commuted(g, "Mul", cube, near(g, 0.044715)))
        gate = g.add("Tanh", commuted(g, "Mul", inner, near(g, math.sqrt(2 / math.pi))))
    factors = [x, commuted(g, "Add", gate, near(g, 1)), near(g, 0.5)]
    last = factors.pop(g.between(0, 2))
    return commuted(g, "Mul", g.add("Mul", *factors), last)


@chain
def spelt_norm(g):
    x = g.input(g.array(g.shape(2, 3, may_be_empty=False), F32, SUMMABLE))

    def mean(of):
        return g.add("ReduceMean", of, axes=g.pick(*[[x.rank - 1]] * 8, [0], [0, x.rank - 1]))

    top = g.add("Sub", x, mean(x)) if g.chance(0.6) else x
    base = g.pick(top, top, top, top, x) if g.chance(0.8) else g.add("Sub", x, mean(x))
    square = (
        g.add("Mul", base, base) if g.chance(0.5) else g.add("Pow", base, g.pick(2.0, 2.0, 4.0))
    )
    radicand = commuted(g, "Add", mean(square), g.pick(1e-5, 1e-6, 1e-12, 0.0, 0.5, 3.0))
    kind = g.pick("Div", "Div", "Reciprocal", "Pow")
    if kind == "Pow":
        y = commuted(g, "Mul", top, g.add("Pow", radicand, g.pick(-0.5, -0.5, -1.0)))
    elif kind == "Div":
        y = g.add("Div", top, g.add("Sqrt", radicand))
    else:
        y = commuted(g, "Mul", top, g.add("Reciprocal", g.add("Sqrt", radicand)))
    return affines(g, y, y.rank - 1)


def hide_scores(g, scores):
    shape = (*g.within(scores.shape[:-1]), g.pick(scores.shape[-1], scores.shape[-1], 1))
    hidden, fill = g.array(shape, BOOL), g.pick(-np.inf, -1e4, -1e9, float(np.finfo(F32).min), 0.0)
    if g.chance(0.5):
        bias = np.where(hidden, fill, g.array(shape, F32, PLAIN)).astype(F32)
        return commuted(g, "Add", scores, g.operand(bias))
    return g.add("Where", g.operand(hidden), *g.pick((scores, fill), (fill, scores)))


@chain
def spelt_attention(g):
    batch, heads, size = g.between(1, 2), g.between(1, 3), g.pick(1, 4, 5, 16)
    kinds = (*PLAIN, *PLAIN, *PLAIN, "wide", "special")
    source = g.input(g.array((batch, products.width(g), heads * size), F32, kinds))
    other = g.input(g.array((batch, 7, heads * size), F32, kinds)) if g.chance(0.3) else source

    def split(x, perm):
        if g.chance(0.7):
            x = g.add("MatMul", x, g.array((heads * size,) * 2, F32, ["normal"]) / F32.type(size))
        return g.add("Transpose", g.add("Reshape", x, shape=[0, -1, heads, size]), perm=perm)

    def scaled(x):
        factor = g.pick(0.5, 0.5, 3.0, -0.25, 1e-3)
        return g.add(g.pick("Mul", "Div"), x, factor) if g.chance(0.4) else x

    q, k = scaled(split(source, [0, 2, 1, 3])), scaled(split(other, [0, 2, 3, 1]))
    scores = scaled(g.add("MatMul", q, k))
    for _ in range(g.between(0, 2)):
        scores = hide_scores(g, scores)
    weights = g.add("Softmax", scaled(scores) if g.chance(0.2) else scores, axis=g.pick(3, 3, 3, 2))
    if g.chance(0.3):
        weights = g.add("Where", g.add("IsNaN", weights), 0.0, weights)
    y = g.add("MatMul", weights, split(other, [0, 2, 1, 3]))
    return g.add("Reshape", g.add("Transpose", y, perm=[0, 2, 1, 3]), shape=[0, 0, -1])


@chain
def quotient_then_step(g):
    """An error of one unit in the last place of a quotient becomes an error of 1."""
    shape = g.shape(1, 2, may_be_empty=False)
    divisor = g.rng.integers(1, 1000, g.within(shape)) * g.pick(1, 1, -1, 0.25, 0.1)
    whole = g.rng.integers(-50, 1000, shape) / g.pick(1, 1, 2)
    top = g.input((whole * divisor).astype(F32))
    y = g.add("Div", top, g.operand(np.asarray(divisor, F32)))
    y = g.leaf(y.name, y.value)  # here it must be correctly rounded, so it has no other shadows
    y = g.add("Transpose", y, perm=list(range(y.rank))) if g.chance(0.2) else y
    step = g.pick("Floor", "Ceil", "Round", "Cast", "Less", "Greater", "Equal", "Mod")
    if step in ("Less", "Greater", "Equal", "Mod"):
        return g.add(step, y, 1.0 if step == "Mod" else g.operand(whole.astype(F32)), fmod=1)
    return g.add(step, y, to=type_code(g.pick(I32, I64)))


@chain
def integers_then_wider(g):
    """A result that should have wrapped shows once it is widened."""
    x = g.input(g.array(g.shape(1, 3), I32, ("wide", "huge", "special", "offset")))
    for _ in range(g.between(1, 3)):
        x = then(g, x, *"Add Sub Mul Div Neg Abs CumSum MatMul ReduceSum ReduceSumSquare".split())
    if g.chance(0.3):
        return g.add("Less", x, np.zeros((), I32))
    return g.add("Cast", x, to=type_code(g.pick(I64, F32)))


@chain
def shape_arithmetic(g):
    x = g.input(g.array(g.shape(2, may_be_empty=False)))
    sizes = g.add("Shape", x)
    first = g.add("Gather", sizes, [0])
    y = g.add("Reshape", x, g.add("Concat", first, np.array([-1]), axis=0))
    y = then(g, y, "Softmax", "Relu", "CumSum", "Neg")
    if g.chance(0.5):
        size = g.add("Gather", sizes, np.array(g.axis(x.rank)))
        y = g.add("Div", y, g.add("Cast", size, to=type_code(F32)))
    return g.add("Reshape", y, sizes)
