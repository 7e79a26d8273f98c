"""Operators whose results have sizes that depend on the data."""

import numpy as np
from graph import GENERATORS, Unsuitable, chain, generates, schema
from values import BOOL, F32, I64


def sparse(g, shape, dtype):
    """Nothing that was rounded decides a size, so this starts a graph."""
    if g.reached is not None:
        raise Unsuitable
    return (g.rng.integers(1, 4, shape) * (g.rng.random(shape) < g.pick(0, 0.1, 0.5, 1))).astype(
        dtype
    )


@generates("NonZero")
def non_zero(g, operator):
    x = sparse(g, g.shape(low=1), g.pick(*g.types(operator)))
    return g.add(operator, g.operand(x, constant=0.08))


@generates("Compress")
def compress(g, operator):
    x = g.first(operator, low=1, empty=False)
    axis = g.pick(None, g.axis(x.rank))
    size = x.value.size if axis is None else x.shape[axis]
    keep = sparse(g, g.pick(size, size, g.between(1, size)), BOOL)
    return g.add(operator, x, g.operand(keep, constant=0.2), axis=axis)


@generates("Unique")
def unique(g, operator):
    x = sparse(g, g.shape(low=1, high=3, may_be_empty=False), g.pick(F32, I64))
    axis = g.pick(None, g.axis(x.ndim))
    return g.add(operator, g.input(x), axis=axis, sorted=g.pick(None, 0, 1), outputs=4)


@generates("NonMaxSuppression")
def suppression(g, operator):
    """Corners on a grid make every area exact, and no ratio of those is one of the thresholds."""
    if g.reached is not None:
        raise Unsuitable
    images, classes, count = g.between(1, 2), g.between(1, 3), g.pick(1, 2, 7, 33, 100, 300)
    boxes = g.rng.integers(0, g.pick(4, 16), (images, count, 4)).astype(F32)
    scores = g.rng.permutation(images * classes * count).reshape(images, classes, count)
    limits = [
        np.array([g.pick(0, 1, 5, 2**62)], I64),
        np.array([g.pick(0, 0.30103, 0.70711)], F32),
        np.array([g.pick(-1, count // 2)], F32),
    ]
    operands = [g.operand(x, constant=0.7) for x in limits[: g.pick(0, 2, 3, 3, 3)]]
    x, scores = g.operand(boxes, constant=0.2), g.input(scores.astype(F32))
    return g.add(operator, x, scores, *operands, center_point_box=g.pick(None, 0, 1))


@chain
def given_sizes(g):
    """The lists of integers that are usually constants come as inputs."""
    operator = g.pick(*"Expand Pad ReduceSum Reshape Slice Split Squeeze Tile TopK".split())
    g.lists_are_inputs = True
    return GENERATORS[operator](g, operator)


@chain
def kept_rows(g):
    """Later operators meet an axis whose size was read back."""
    x = g.input(g.array((g.pick(3, 9, 70, 150), *g.shape(high=2, may_be_empty=False)), F32))
    keep = g.input(sparse(g, x.shape[0], BOOL))
    g.reached = g.add("Compress", x, keep, axis=0)
    operator = g.pick(*"Concat CumSum ReduceMax Reshape Slice Softmax Tile TopK Transpose".split())
    if not schema(operator, g.opset):
        raise Unsuitable
    return GENERATORS[operator](g, operator)
