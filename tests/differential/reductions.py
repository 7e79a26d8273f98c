"""Operators along axes: reductions, running sums, softmax and norms."""

import numpy as np
from graph import generates
from values import ANY, F32, FINITE, I32, I64, PLAIN, SUMMABLE

REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare".split()


@generates(*("Reduce" + name for name in REDUCTIONS))
def reduce(g, operator):
    kinds = {"ReduceMax": ANY, "ReduceMin": ANY, "ReduceProd": (*PLAIN, "special", "equal")}
    kinds["ReduceLogSum"] = (*SUMMABLE, *["positive"] * 8)
    x = g.first(operator, kinds=kinds.get(operator, SUMMABLE))
    axes = g.axes(x.rank) if x.rank and g.chance(0.75) else None
    noop = g.pick(None, None, 0, 1)
    if axes is None and g.has(operator, "noop_with_empty_axes"):
        axes = g.pick(None, [])
    return g.add(operator, x, axes=axes, keepdims=g.pick(None, 0, 1), noop_with_empty_axes=noop)


@generates("ArgMax", "ArgMin")
def position(g, operator):
    x = g.first(operator, low=1, kinds=(*ANY, "ties", "ties"), empty=False)
    axis, last = g.pick(None, g.axis(x.rank), x.rank - 1), g.pick(None, 0, 1)
    return g.add(operator, x, axis=axis, keepdims=g.pick(None, 0), select_last_index=last)


@generates("TopK")
def top_k(g, operator):
    x = g.first(operator, low=1, kinds=(*ANY, "ties", "ties"), empty=False)
    axis = g.pick(None, g.axis(x.rank))
    size = x.shape[-1 if axis is None else axis]
    k = g.pick(1, size, g.between(1, size), g.between(1, size))
    return g.add(operator, x, k=k, K=[k], axis=axis, largest=g.pick(None, 0, 1), outputs=2)


@generates("LogCumSumExp")
def running_log_sum(g, operator):
    x = g.first(operator, low=1, kinds=SUMMABLE)
    return g.add(operator, x, axis=g.pick(None, g.axis(x.rank)))


@generates("CumSum", "CumProd")
def running_sum(g, operator):
    x = g.first(operator, low=1, kinds=SUMMABLE if operator == "CumSum" else PLAIN)
    axis = np.array(g.axis(x.rank), g.pick(I64, I32))
    return g.add(operator, x, axis, exclusive=g.pick(None, 1), reverse=g.pick(None, 1))


@generates("Softmax", "LogSoftmax")
def softmax(g, operator):
    x = g.first(operator, low=1, kinds=SUMMABLE)
    return g.add(operator, x, axis=None if x.rank > 1 and g.chance(0.3) else g.axis(x.rank))


@generates("LpNormalization")
def lp_norm(g, operator):
    x = g.first(operator, low=1, kinds=SUMMABLE)
    return g.add(operator, x, axis=g.pick(None, g.axis(x.rank)), p=g.pick(None, 1, 2))


@generates("LayerNormalization", "RMSNormalization")
def norm(g, operator):
    x = g.first(operator, low=1, kinds=SUMMABLE, empty=False)
    axis, centres = g.pick(-1, g.axis(x.rank)), operator == "LayerNormalization"
    shapes = [g.pick(x.shape[axis:], g.within(x.shape[axis:])) for _ in range(2)]
    scale, bias = (g.operand(g.array(shape, F32, FINITE), constant=0.8) for shape in shapes)
    return g.add(
        operator,
        x,
        scale,
        B=g.pick(None, bias, bias),
        axis=None if axis == -1 else axis,
        epsilon=g.pick(None, None, 1e-12, 1e-2, 2.0, 0.0),
        outputs=g.pick(1, 1, 3) if centres else 1,
    )


@generates("BatchNormalization")
def batch_norm(g, operator):
    x = g.first(operator, low=2, kinds=SUMMABLE)
    spatial = g.pick(None, 0) if g.has(operator, "spatial") else None
    shape = x.shape[1:] if spatial == 0 else x.shape[1:2]
    scale, bias, mean, variance = (g.array(shape, F32, FINITE) for _ in range(4))
    if x.value.size and spatial is None and g.chance(0.5):  # as training would have found them
        others = (0, *range(2, x.rank))
        mean, variance = (np.nan_to_num(f(x.value, others), posinf=1) for f in (np.mean, np.var))
    share = g.pick(1, 1, 1, 0.5)
    operands = [g.operand(p, constant=share) for p in (scale, bias, mean, abs(variance))]
    epsilon, momentum = g.pick(None, 1e-3, 1e-12), g.pick(None, 0.5)
    return g.add(operator, x, *operands, epsilon=epsilon, momentum=momentum, spatial=spatial)
