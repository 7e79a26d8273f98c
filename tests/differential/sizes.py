"""Graphs that compute with their own open sizes, as exporters write them."""

import numpy as np
from chains import MOVES, then
from graph import chain, type_code
from values import F32, I64, PLAIN

MIXERS = ("Conv", "MaxPool", "AveragePool", "CumSum", "Softmax", "ReduceMean", "ArgMax", "Trilu")


def integers(g, *numbers):
    return g.constant(np.array(numbers, I64))


def size(g, x, axis=None):
    """A list of one size: that of an axis, or some arithmetic on one."""
    if axis is not None:
        return g.add("Gather", g.add("Shape", x), integers(g, axis))
    n = size(g, x, g.between(0, x.rank - 1))
    for _ in range(g.pick(0, 0, 1, 2)):
        operator = g.pick(
            "Add", "Sub", "Mul", "Div", "Mod", "Neg", *["Min", "Max"] * (g.opset > 11)
        )
        other = size(g, x, g.between(0, x.rank - 1)) if g.chance(0.3) else None
        if other is None or not other.value.all():
            other = integers(g, g.between(1, 4))
        n = g.add(operator, n) if operator == "Neg" else g.add(operator, n, other)
    return n


def scalar(g, listed):
    return g.add("Reshape", listed, integers(g))


def along(g, x, vector, axis):
    """`x` plus a vector that lies along one of its axes."""
    shape = integers(g, -1, *[1] * (x.rank - 1 - axis))
    return g.add("Add", x, g.add("Reshape", g.add("Cast", vector, to=type_code(x.dtype)), shape))


def positions(g, x, axis):
    start = size(g, x) if g.chance(0.5) else integers(g, 0)
    limit = g.add("Add", start, size(g, x, axis))
    return g.add("Range", scalar(g, start), scalar(g, limit), scalar(g, integers(g, 1)))


def cut(g, x, axis):
    start, end = (
        size(g, x) if g.chance(0.5) else integers(g, n) for n in (g.between(-3, 2), 2**40)
    )
    step = integers(g, g.pick(1, 1, 1, 2, -1))
    ends = (end, start) if step.value[0] < 0 else (start, end)
    return g.add("Slice", x, *ends, integers(g, axis), step)


def add_positions(g, x, axis):
    return along(g, x, positions(g, x, axis), axis)


def add_table(g, x, axis):
    table = g.constant(g.array((x.shape[axis] + g.pick(0, 1, 3, 100),), F32, PLAIN))
    if g.chance(0.5):
        return along(g, x, g.add("Slice", table, integers(g, 0), size(g, x, axis)), axis)
    count = g.add(
        "Range", *(scalar(g, n) for n in (integers(g, 0), size(g, x, axis), integers(g, 1)))
    )
    return along(g, x, g.add("Gather", table, count), axis)


def add_size(g, x, axis):
    n = g.pick(size(g, x), g.add("ReduceProd", g.add("Shape", x)), g.add("Size", x))
    return g.add("Add", x, g.add("Cast", scalar(g, n), to=type_code(x.dtype)))


def add_sum_of_positions(g, x, axis):
    total = g.add(g.pick("ReduceSum", "ReduceMax"), positions(g, x, axis), keepdims=0)
    return g.add("Add", x, g.add("Cast", total, to=type_code(x.dtype)))


def join(g, x, axis):
    parts = [x, cut(g, x, axis), g.pick(x, g.add("Neg", x))][: g.between(2, 3)]
    return g.add("Concat", *[parts[i] for i in g.rng.permutation(len(parts))], axis=axis)


def regroup(g, x, axis):
    sizes = [size(g, x, each) for each in range(x.rank)]
    kind = g.pick("merge", "split", "swap")
    if kind == "merge" and axis:
        sizes[axis - 1 : axis + 1] = [
            g.pick(g.add("Mul", *sizes[axis - 1 : axis + 1]), integers(g, -1))
        ]
    elif kind == "split" and x.shape[axis] % 2 == 0 and x.rank < 5:
        half = g.pick(g.add("Div", sizes[axis], integers(g, 2)), integers(g, -1))
        sizes[axis : axis + 1] = g.pick([half, integers(g, 2)], [integers(g, 2), half])
    else:
        sizes[0], sizes[axis] = sizes[axis], sizes[0]
    return g.add("Reshape", x, g.add("Concat", *sizes, axis=0))


def repeat(g, x, axis):
    if x.rank > 3:
        return x
    if g.chance(0.5):
        counts = [size(g, x, axis) if each == axis else integers(g, 1) for each in range(x.rank)]
        return g.add("Tile", x, g.add("Concat", *counts[:: g.pick(1, -1)], axis=0))
    return g.add("Expand", x, g.add("Concat", size(g, x, axis), g.add("Shape", x), axis=0))


STEPS = (cut, add_positions, add_table, add_size, add_sum_of_positions, join, regroup, repeat)


@chain
def open_sizes(g):
    g.open_axes = g.pick(0.6, 1)
    shape = [g.pick(1, 2, 3, 5, 6, 7, 10) for _ in range(g.between(1, 3))]
    x = g.input(g.array((g.between(1, 3), *shape), F32, PLAIN))
    for _ in range(g.between(1, 4)):
        if not (x.rank and 0 < x.value.size < 5000 and x.dtype == F32):
            break
        if g.chance(0.3):
            x = then(g, x, *MOVES, *MIXERS)
        else:
            x = g.pick(*STEPS)(g, x, g.between(x.rank > 1 and g.chance(0.8), x.rank - 1))
    return [x, g.add("Shape", x)] if g.chance(0.1) else x
