"""Operators that move elements, pick them, or make constants."""

import math

import numpy as np
import values
from graph import Unsuitable, generates, type_code
from onnx import numpy_helper
from values import BOOL, F32, I32, I64, PLAIN, TYPES


@generates("Identity", "Size")
def plain(g, operator):
    return g.add(operator, g.first(operator))


@generates("Dropout")
def dropout(g, operator):
    training = g.pick(None, np.array(False))
    outputs = g.pick(1, 1, 2) if g.opset >= 12 else 1
    x, ratio = g.first(operator), g.pick(None, 0.3)
    return g.add(operator, x, ratio=ratio, training_mode=training, outputs=outputs)


@generates("Shape")
def shape(g, operator):
    start, end = (g.pick(None, g.between(-6, 6)) for _ in range(2))
    return g.add(operator, g.first(operator), start=start, end=end)


@generates("Reshape")
def reshape(g, operator):
    x = g.first(operator)
    sizes = [int(size) for size in g.pick(x.shape, g.rng.permutation(x.shape))]
    cut = g.between(0, len(sizes))
    sizes[cut : cut + 2] = g.pick([1], []) + [math.prod(sizes[cut : cut + 2])]
    if x.value.size == 0:
        if not g.has(operator, "allowzero"):
            raise Unsuitable
        return g.add(operator, x, shape=sizes, allowzero=1)
    sizes = [0 if x.shape[i : i + 1] == (n,) and g.chance(0.5) else n for i, n in enumerate(sizes)]
    if g.chance(0.6):
        sizes[g.between(0, len(sizes) - 1)] = -1
    return g.add(operator, x, shape=[] if x.value.size == 1 and g.chance(0.3) else sizes)


@generates("Flatten")
def flatten(g, operator):
    x = g.first(operator, low=1)
    return g.add(operator, x, axis=g.pick(None, x.rank, g.axis(x.rank), g.axis(x.rank)))


@generates("Squeeze")
def squeeze(g, operator):
    x = g.first(operator, shape=g.within(g.shape(1, 5)), high=5)
    ones = [g.either_end(i, x.rank) for i, n in enumerate(x.shape) if n == 1 and g.chance(0.7)]
    return g.add(operator, x, axes=ones if ones or g.opset >= 13 and g.chance(0.2) else None)


@generates("Unsqueeze")
def unsqueeze(g, operator):
    x, more = g.first(operator), g.between(1, 3)
    return g.add(operator, x, axes=g.axes(x.rank + more, least=more)[:more])


@generates("Transpose")
def transpose(g, operator):
    x = g.first(operator, high=5)
    perm = g.rng.permutation(x.rank).tolist()
    return g.add(operator, x, perm=perm if perm and g.chance(0.8) else None)


@generates("Expand")
def expand(g, operator):
    x = g.first(operator)
    return g.add(operator, x, shape=list(g.across(x.shape)))


@generates("Tile")
def tile(g, operator):
    x = g.first(operator, low=1)
    counts = [0 if g.chance(0.02) else g.pick(1, 1, 2, 3) for _ in x.shape]
    return g.add(operator, x, repeats=counts)


@generates("Concat")
def concat(g, operator):
    x = g.first(operator, low=1)
    axis, parts = g.axis(x.rank), []
    for _ in range(g.pick(0, 1, 1, 2, 3, 40 if g.chance(0.1) else 1)):
        sizes = list(x.shape)
        sizes[axis] = g.pick(0, 1, 2, 5, 19)
        repeats = len(parts) > 3 or g.chance(0.15)
        parts.append(x if repeats else g.operand(g.array(sizes, x.dtype)))
    parts.insert(g.between(0, len(parts)), x)
    return g.add(operator, *parts, axis=axis)


@generates("Split")
def split(g, operator):
    x = g.first(operator, low=1)
    axis, parts = g.axis(x.rank), g.between(1, 4)
    size = x.shape[axis]
    even = math.ceil(size / parts) * (parts - 1) < size if g.opset >= 18 else size % parts == 0
    if even and g.chance(0.6):
        return g.add(operator, x, axis=axis, num_outputs=parts, outputs=parts)
    cuts = sorted(g.between(0, size) for _ in range(parts - 1))
    sizes = np.diff([0, *cuts, size]).tolist()
    return g.add(operator, x, axis=axis or None, split=sizes, outputs=parts)


@generates("Slice")
def slice_(g, operator):
    x = g.first(operator, low=1)
    axes = g.pick(None, g.axes(x.rank), g.axes(x.rank))
    dtype = g.pick(I64, I64, I32) if g.opset >= 10 else I64
    far, stepped = int(np.iinfo(dtype).max), g.opset >= 10 and g.chance(0.6)
    lists = {"starts": [], "ends": [], "steps": [], "axes": axes}
    for size in [x.shape[axis] for axis in axes or range(x.rank)]:
        step = g.pick(1, 2, 3, -1, -1, -2, g.pick(far, -far)) if stepped else 1
        low = g.pick(0, 1, size // 2, -size, -size - 2, -2, -far - 1)
        high = g.pick(size, size - 1, size + 3, -1, far, far, g.between(-size - 2, size))
        lists["starts"].append(low if step > 0 else high)
        lists["ends"].append(high if step > 0 else low)
        lists["steps"].append(step)
    lists["steps"] = lists["steps"] if stepped else None
    if dtype == I32:
        lists = {name: items and np.array(items, I32) for name, items in lists.items()}
    return g.add(operator, x, **lists)


@generates("Pad")
def pad(g, operator):
    x = g.first(operator, low=1)
    modes = ["edge", "reflect", "wrap"][: 2 + (g.opset >= 19)] if x.value.size else []
    mode = g.pick(None, "constant", *modes)
    axes = g.axes(x.rank) if g.opset >= 18 and g.chance(0.4) else None
    ends = []
    for size in [x.shape[axis] for axis in axes or range(x.rank)]:
        pair = [g.pick(0, 0, 0, 1, 2, 5, -1, -2, -size - 1) for _ in range(2)]
        kept = size + sum(min(amount, 0) for amount in pair)
        fits = kept > 0 if mode in modes else size + sum(pair) >= 0
        ends.append(pair if fits else [max(amount, 0) for amount in pair])
    fill = g.array((), x.dtype, (*values.ANY, "special", "special"))
    fills = {"value": float(fill), "constant_value": g.opset >= 11 and g.operand(fill, 0.8)}
    pads = [pair[end] for end in range(2) for pair in ends]
    return g.add(operator, x, pads=pads, mode=mode, axes=axes, **g.pick({}, fills, fills))


@generates("Trilu")
def trilu(g, operator):
    x, k = g.first(operator, low=2), g.pick(None, g.between(-6, 6), g.pick(2**40, -(2**40)))
    return g.add(operator, x, k=k, upper=g.pick(None, 0, 1))


def indices(g, size, shape, dtype):
    return g.rng.integers(-size if g.opset >= 11 else 0, size, shape).astype(dtype)


@generates("Gather")
def gather(g, operator):
    x = g.first(operator, low=1, empty=False)
    axis, dtype = g.axis(x.rank), g.pick(I64, I32)
    picked = indices(g, x.shape[axis], g.shape(0, 2)[: 1 + (x.value.size < 200)], dtype)
    picked = np.arange(x.shape[axis], dtype=dtype) if g.chance(0.1) else picked
    return g.add(operator, x, g.operand(picked), axis=axis or None)


@generates("GatherElements")
def gather_elements(g, operator):
    x = g.first(operator, low=1, empty=False)
    axis = g.axis(x.rank)
    sizes = [g.pick(size, size, g.between(1, size)) for size in x.shape]
    sizes[axis] = g.between(1, 7)
    picked = indices(g, x.shape[axis], sizes, g.pick(I64, I32))
    return g.add(operator, x, g.operand(picked), axis=axis or None)


@generates("GatherND")
def gather_nd(g, operator):
    x = g.first(operator, low=1, empty=False)
    shared = g.between(0, x.rank - 1) if g.opset >= 12 and g.chance(0.3) else 0
    outer = x.shape[:shared] + g.pick((), (3,), (2, 2), (1,))
    sizes = x.shape[shared : g.between(shared + 1, x.rank)]
    tuples = np.stack([indices(g, size, outer, I64) for size in sizes], axis=-1)
    return g.add(operator, x, g.operand(tuples), batch_dims=shared or None)


def updates_for(g, operator, x, shape):
    """With a reduction that suits them. Without one, no two updates may meet."""
    names = ("add", "mul", "max", "min")[: 0 if g.opset < 16 else 2 if g.opset < 18 else 4]
    finite = x.dtype != BOOL and np.isfinite(x.value).all()
    reduction = g.pick(None, *names) if finite and g.has(operator, "reduction") else None
    return g.operand(g.array(shape, x.dtype, PLAIN)), reduction


@generates("Scatter", "ScatterElements")
def scatter_elements(g, operator):
    if operator == "Scatter" and g.opset > 10:
        g.opset = 10 if not g.nodes else g.opset
    if operator == "Scatter" and g.opset > 10:
        raise Unsuitable
    x = g.first(operator, low=1, empty=False)
    axis = g.axis(x.rank)
    sizes = [g.pick(size, size, g.between(1, size)) for size in x.shape]
    updates, reduction = updates_for(g, operator, x, sizes)
    if reduction:
        picked = indices(g, x.shape[axis], sizes, g.pick(I64, I32))
    else:
        order = g.rng.random(x.shape).argsort(axis)
        picked = order[tuple(map(slice, sizes))].astype(g.pick(I64, I32))
    return g.add(operator, x, g.operand(picked), updates, axis=axis or None, reduction=reduction)


@generates("ScatterND")
def scatter_nd(g, operator):
    x = g.first(operator, low=1, empty=False)
    sizes = x.shape[: g.between(1, x.rank)]
    if g.chance(0.5):  # an assignment to a slice
        runs = [
            np.arange(g.between(0, n - 1), n, g.pick(1, 1, 2))[: g.between(1, n)] for n in sizes
        ]
        tuples = np.stack(np.meshgrid(*runs, indexing="ij"), axis=-1)
    else:
        flat = g.rng.permutation(np.prod(sizes))[: g.between(1, 6)]
        tuples = np.stack(np.unravel_index(flat, sizes), axis=-1) - g.pick(0, np.array(sizes))
    updates, reduction = updates_for(g, operator, x, tuples.shape[:-1] + x.shape[len(sizes) :])
    if reduction and g.chance(0.5):
        tuples[-1] = tuples[0]
    return g.add(operator, x, g.operand(tuples, constant=0.6), updates, reduction=reduction)


@generates("TensorScatter")
def tensor_scatter(g, operator):
    x = g.first(operator, low=2, empty=False)
    axis, mode = g.between(1, x.rank - 1), g.pick(None, "circular")
    shape = list(x.shape)
    shape[axis] = g.between(1, shape[axis])
    last = 2 * x.shape[axis] if mode else x.shape[axis] - shape[axis]
    starts = g.operand(g.rng.integers(last + 1, size=shape[0])) if g.chance(0.8) else None
    return g.add(operator, x, g.operand(g.array(shape, x.dtype)), starts, axis=axis, mode=mode)


@generates("OneHot")
def one_hot(g, operator):
    kinds = ("ties", "ties", "positive", "offset") if g.opset >= 11 else ("positive",)
    x = g.first(operator, high=3, kinds=kinds)
    depth = np.full(g.pick((), (1,)), g.between(1, 9), g.pick(I64, I64, I32, F32))
    levels = g.operand(g.array((2,), g.pick(F32, *TYPES)), constant=0.9)
    return g.add(operator, x, depth, levels, axis=g.pick(None, g.axis(x.rank + 1)))


def starts_graph(g):
    if g.reached is not None:
        raise Unsuitable


@generates("Constant")
def constant(g, operator):
    starts_graph(g)
    value = g.array(g.shape(), g.pick(*TYPES) if g.opset >= 9 else F32)
    if g.opset < 12 or value.dtype not in (F32, I64) or value.ndim > 1 or not value.size:
        return g.add(operator, value=numpy_helper.from_array(value))
    name = ("value_float" if value.dtype == F32 else "value_int") + "s" * value.ndim
    return g.add(operator, **{name: value.tolist()})


@generates("ConstantOfShape")
def constant_of_shape(g, operator):
    sizes = g.add("Shape", g.reached or g.input(g.array(g.shape())))
    fill = numpy_helper.from_array(g.array((1,), g.pick(*TYPES)))
    return g.add(operator, sizes, value=g.pick(None, fill, fill))


@generates("EyeLike")
def eye_like(g, operator):
    dtype = g.pick(None, type_code(g.pick(*TYPES)))
    return g.add(operator, g.first(operator, 2, 2), dtype=dtype, k=g.pick(None, g.between(-4, 4)))


@generates("Range")
def range_(g, operator):
    starts_graph(g)
    dtype = g.pick(*g.types(operator))
    start = g.pick(0, 3, -5, 2**24 + 1, 2**60 + 1 if dtype == I64 else 1)
    step = g.pick(1, 2, -1, -3, 0.1 if dtype == F32 else 7, 0.25 if dtype == F32 else 2**24 + 1)
    start = start % 100 if dtype == F32 else start
    limit = start + step * g.between(-1, 20) + g.pick(0, 0, 1)
    return g.add(operator, *(np.array(number, dtype) for number in (start, limit, step)))
