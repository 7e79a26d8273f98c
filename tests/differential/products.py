"""Operators that multiply matrices or slide a window."""

import numpy as np
from graph import Unsuitable, generates
from values import BOOL, F32, FINITE, I32, I64, PLAIN, SUMMABLE

WEIGHTS = (*PLAIN, *PLAIN, *FINITE, "special")


def width(g):
    return g.pick(64, 130) if g.chance(0.04) else g.pick(1, 2, 3, 5, 8, 16, 19, 40)


@generates("MatMul")
def matmul(g, operator):
    a = g.first(operator, low=1, kinds=SUMMABLE)
    stack = g.pick((), (), g.across(a.shape[:-2]))
    if g.chance(0.25):
        inner = a.shape[max(0, a.rank - 2)]
        shape = (inner,) if g.chance(0.15) else (*stack, width(g), inner)
        return g.add(operator, g.operand(g.array(shape, a.dtype, WEIGHTS)), a)
    shape = a.shape[-1:] if g.chance(0.1) else (*stack, a.shape[-1], width(g))
    return g.add(operator, a, g.operand(g.array(shape, a.dtype, WEIGHTS), constant=0.65))


@generates("Gemm")
def gemm(g, operator):
    a = g.first(operator, 2, 2, SUMMABLE)
    turn_a, turn_b, units = g.pick(None, None, 0, 1), g.pick(None, 1), width(g)
    lines, inner = a.shape[:: -1 if turn_a else 1]
    b = g.operand(g.array((inner, units)[:: -1 if turn_b else 1], a.dtype, WEIGHTS), constant=0.7)
    c = None
    if g.opset < 11 or g.chance(0.7):
        shape = g.pick((units,), g.within((lines, units)))
        c = g.operand(g.array(shape, a.dtype, SUMMABLE), constant=0.7)
    factors = (None, None, None, 2.0, -1.0, 0.0, 0.35 if a.dtype == F32 else 3.0)
    alpha, beta = g.pick(*factors), g.pick(*factors)
    return g.add(operator, a, b, c, transA=turn_a, transB=turn_b, alpha=alpha, beta=beta)


def image(g, operator):
    axes = g.pick(1, 1, 2, 2, 2, 2, 3)
    sizes = [g.between(1, 12 if axes < 3 else 5) for _ in range(axes)]
    shape = (g.pick(1, 1, 2, 3), g.pick(1, 2, 3, 4, 6, 16, 18), *sizes)
    return g.first(operator, 3, 5, SUMMABLE, shape, empty=False)


def window(g, operator, x):
    """Settings under which at least one window fits."""
    sizes = x.shape[2:]
    dilated = g.has(operator, "dilations") and g.chance(0.25)
    dilations = [g.between(1, 3) if dilated else 1 for _ in sizes]
    auto_pad = g.pick(None, None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    kernel = [g.between(1, 4) for _ in sizes]
    pads = [0] * 2 * len(sizes)
    if auto_pad in (None, "NOTSET") and g.chance(0.7):
        pads = [g.between(0, taps - (operator != "Conv")) for taps in kernel * 2]
    for i, size in enumerate(sizes):
        if (kernel[i] - 1) * dilations[i] >= size + sum(pads[i :: len(sizes)]):
            kernel[i], pads[i], pads[i + len(sizes)] = 1, 0, 0
    return {
        "kernel_shape": kernel,
        "strides": g.pick(None, [g.between(1, 3) for _ in sizes]),
        "dilations": dilations if dilated else None,
        "pads": pads if any(pads) else None,
        "auto_pad": auto_pad,
    }


@generates("Conv")
def conv(g, operator, weights=WEIGHTS):
    x = image(g, operator)
    channels, settings = x.shape[1], window(g, operator, x)
    group = g.pick(1, 1, channels, g.pick(*(n for n in (1, 2, 3) if channels % n == 0)))
    units = group * (width(g) if group == 1 else g.between(1, 3))
    weight = g.array((units, channels // group, *settings["kernel_shape"]), F32, weights)
    bias = g.pick(None, g.array((units,), F32, weights))
    settings["kernel_shape"] = g.pick(None, settings["kernel_shape"])
    if g.chance(0.15):
        weight, bias = g.operand(weight), bias if bias is None else g.operand(bias)
    return g.add(operator, x, weight, bias, group=None if group == 1 else group, **settings)


@generates("AveragePool", "MaxPool")
def pool(g, operator):
    x = image(g, operator)
    more = {"ceil_mode": g.pick(None, 0, 1), "count_include_pad": g.pick(None, 0, 1)}
    return g.add(operator, x, **window(g, operator, x), **more, storage_order=g.pick(None, 1))


@generates("GlobalAveragePool", "GlobalMaxPool")
def global_pool(g, operator):
    return g.add(operator, g.first(operator, 3, 5, SUMMABLE, empty=False))


def attention_mask(g, scores):
    shape = g.within(scores[:3])[-g.between(1, 3) :] or (1,)
    short = g.between(1, max(scores[3], 1)) if g.opset >= 24 else 1
    shape = (*shape, g.pick(scores[3], scores[3], scores[3], 1, short))
    dtype = g.pick(BOOL, BOOL, F32, F32, F32, I64, I32)
    mask = g.array(shape, dtype, PLAIN)
    if dtype == F32 and g.chance(0.5):
        mask[g.array(shape, BOOL)] = g.pick(-np.inf, -1e4, np.finfo(F32).min)
    return g.operand(mask)


@generates("Attention")
def attention(g, operator):
    if g.reached is not None:
        raise Unsuitable
    batch, kv_heads, queries, keys = g.between(1, 3), g.between(1, 3), width(g), width(g)
    heads, size, value_size = kv_heads * g.pick(1, 1, 2), width(g), width(g)
    size = 260 if g.chance(0.1) else size
    past, joined = g.pick(0, 0, 1, 6), g.chance(0.4)
    keys = 0 if g.chance(0.03) and not joined else keys

    def part(count, positions, features, joined=False):
        shape = (positions, count * features) if joined else (count, positions, features)
        return g.input(g.array((batch, *shape), F32, (*PLAIN * 4, "wide", "equal", "special")))

    windows = {f"{side}_window_size": g.pick(None, None, 0, 2) for side in ("left", "right")}
    counts = None
    if g.opset >= 24 and not past and g.chance(0.3):
        counts = g.input(g.rng.integers(0, keys + 1, batch))
    scores = g.pick(0, 1, 2, 3) if counts is None and g.chance(0.25) else None
    return g.add(
        operator,
        part(heads, queries, size, joined),
        part(kv_heads, keys, size, joined),
        part(kv_heads, keys, value_size, joined),
        attention_mask(g, (batch, heads, queries, past + keys)) if g.chance(0.7) else None,
        part(kv_heads, past, size) if past else None,
        part(kv_heads, past, value_size) if past else None,
        q_num_heads=heads if joined else None,
        kv_num_heads=kv_heads if joined else None,
        is_causal=g.pick(None, 0, 1),
        scale=g.pick(None, None, 0.3, 1.0),
        softcap=g.pick(None, None, 0.0, 2.0),
        nonpad_kv_seqlen=counts,
        qk_matmul_output_mode=scores,
        outputs=4 if scores is not None else 3 if past else 1,
        **windows,
    )


@generates("Einsum")
def einsum(g, operator):
    if g.reached is not None:
        raise Unsuitable
    sizes = {letter: g.pick(1, 2, 3, 5, 17 if letter < "c" else 4) for letter in "abcdZ"}
    stack, dtype = g.pick((), (), (2,), (3, 2)), g.pick(F32, F32, F32, I64)
    terms, operands = [], []
    for _ in range(g.pick(1, 2, 2, 2, 3)):
        letters = list(g.rng.choice(list(sizes), g.between(0, 3), replace=g.chance(0.2)))
        shape = [sizes[letter] for letter in letters]
        if stack and g.chance(0.8):
            at = g.between(0, len(letters))
            letters[at:at], shape[at:at] = ["..."], [g.pick(1, size, size) for size in stack]
        terms.append("".join(letters))
        operands.append(g.operand(g.array(tuple(shape), dtype, PLAIN), constant=0.3))
    equation = g.pick(",", " , ").join(terms)
    if g.chance(0.8):
        kept = [letter for letter in g.rng.permutation(list(sizes)) if letter in equation]
        kept = kept[: g.between(0, len(kept))]
        kept.insert(g.between(0, len(kept)), "..." * ("..." in equation))
        equation += "->" + "".join(kept)
    if not equation.strip():
        raise Unsuitable
    return g.add(operator, *operands, equation=equation)
