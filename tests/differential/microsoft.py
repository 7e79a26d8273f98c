"""ONNX Runtime's fused operators. It is their only judge, so their values are plain ones."""

import numpy as np
import products
from graph import Unsuitable, generates
from values import F32, I32, I64, PLAIN

MS = "com.microsoft."


def reals(g, *shape, constant=0.0, scale=1.0):
    if g.reached is not None:
        raise Unsuitable
    return g.operand(g.array(shape, F32, ("normal",)) * F32.type(scale), constant)


def weight(g, *shape, chance=1.0):
    return reals(g, *shape, constant=0.9, scale=0.5) if g.chance(chance) else None


def integers(g, low, high, *shape, dtype=I32):
    return g.input(g.rng.integers(low, high + 1, shape).astype(dtype))


@generates(MS + "FusedConv")
def conv(g, operator):
    x, units = reals(g, g.between(1, 2), 3, 5, 6), g.pick(2, 16)
    name, parameters = g.pick(
        ("Relu", None), ("Tanh", None), ("Sigmoid", None), ("LeakyRelu", [0.2]),
        ("Clip", [-0.5, 1.0]), ("HardSigmoid", [0.3, 0.4]),
    )  # fmt: skip
    weights = g.constant(g.array((units, 3, 3, 3), F32, PLAIN) / F32.type(8))
    bias = g.pick(None, g.constant(g.array((units,), F32, PLAIN)))
    term = reals(g, x.shape[0], units, 5, 6) if g.chance(0.3) else None
    settings = {"activation": name, "activation_params": parameters, "pads": [1] * 4}
    return g.add(operator, x, weights, bias, term, **settings)


@generates(MS + "FusedGemm")
def gemm(g, operator):
    name, parameters = g.pick(
        ("Relu", ""), ("Tanh", ""), ("Softplus", ""), ("Softsign", ""), ("Elu", "alpha"),
        ("LeakyRelu", "alpha"), ("HardSigmoid", "alpha beta"), ("Selu", "alpha gamma"),
    )  # fmt: skip
    settings = {f"activation_{key}": g.pick(0.25, 0.75) for key in parameters.split()}
    units, turn = products.width(g), g.pick(0, 1)
    inputs = reals(g, 3, 5), weight(g, *(5, units)[:: -1 if turn else 1]), weight(g, units)
    return g.add(operator, *inputs, activation=name, transB=turn, alpha=0.5, **settings)


@generates(MS + "FusedMatMul", MS + "TransposeMatMul")
def matmul(g, operator):
    stack, inputs, settings = g.pick((), (2,), (2, 3)), [], {"alpha": g.pick(None, 0.3)}
    for name, sizes in ("A", (4, 5)), ("B", (5, 7)):
        turn, batch = g.pick(0, 1), int(bool(stack) and "Fused" in operator and g.chance(0.3))
        first, last = sizes[:: -1 if turn else 1]
        shape = (first, *stack, last) if batch else (*stack, first, last)
        inputs.append(reals(g, *shape, constant=0.5 * (name == "B")))
        settings |= {f"trans{name}": turn, f"transBatch{name}": batch}
    return g.add(operator, *inputs, **settings)


@generates(*(MS + name for name in ("Gelu", "BiasGelu", "FastGelu", "QuickGelu")))
def gelu(g, operator):
    x = reals(g, 2, products.width(g))
    biased = "Bias" in operator or ("Fast" in operator and g.chance(0.5))
    y = g.add(operator, x, weight(g, x.shape[1], chance=biased), alpha=g.pick(None, 1.0))
    return g.add("Add", y, 1.0)  # ONNX Runtime's tail is only as accurate as 1 + erf


@generates("SimplifiedLayerNormalization")
def simplified_norm(g, operator):
    x, axis = reals(g, 2, 3, 8), g.pick(-1, -1, 1)
    return g.add(operator, x, weight(g, *x.shape[axis:]), axis=axis, epsilon=g.pick(None, 0.1))


@generates(MS + "SkipLayerNormalization", MS + "SkipSimplifiedLayerNormalization")
def skip_norm(g, operator):
    size = g.pick(8, 19, 64)
    inputs = [reals(g, 2, 3, size), reals(g, g.pick(1, 2), 3, size), weight(g, size)]
    inputs += [weight(g, size, chance=0.6) for _ in range(1 if "Simplified" in operator else 2)]
    return g.add(operator, *inputs, epsilon=g.pick(1e-5, 0.1))


@generates(MS + "EmbedLayerNormalization")
def embed_norm(g, operator):
    shape, size, segmented = (g.between(1, 3), g.between(1, 6)), g.pick(8, 19), g.chance(0.6)
    tables = [weight(g, 9, size), weight(g, 7, size), weight(g, 2, size, chance=segmented)]
    ids = [integers(g, 0, 8, *shape), integers(g, 0, 1, *shape) if segmented else None]
    lengths = g.rng.integers(1, shape[1] + 1, (shape[0], 1))
    mask = g.input((np.arange(shape[1]) < lengths).astype(I32)) if g.chance(0.7) else None
    places = integers(g, 0, 6, *shape) if g.chance(0.3) else None
    norm = weight(g, size), weight(g, size)
    return g.add(operator, *ids, *tables, *norm, mask, places, outputs=g.pick(2, 3), epsilon=1e-5)


def padding(g, batch, queries, keys):
    """The first key is always seen."""
    if g.chance(0.3):
        return g.pick(None, integers(g, 1, keys, batch))
    mask = g.rng.integers(0, 2, g.pick((batch, keys), (batch, queries, keys))).astype(I32)
    mask[..., 0] = 1
    return g.input(mask)


@generates(MS + "Attention", MS + "MultiHeadAttention")
def attention(g, operator):
    batch, heads, queries, size = g.between(1, 3), g.between(1, 3), g.between(1, 6), g.pick(4, 16)
    past, causal = g.pick(0, 0, 3), g.pick(0, 1)
    widths = [heads * size] * 2 + [heads * (size if past else g.pick(size, 8))]
    settings = {"num_heads": heads, "unidirectional": causal, "scale": g.pick(None, 0.3)}
    keys = queries if causal or past or "Multi" not in operator else g.between(1, 6)
    mask, biases = padding(g, batch, queries, past + keys), weight(g, sum(widths))
    bias = reals(g, g.pick(1, batch), heads, queries, past + keys) if g.chance(0.3) else None
    if "Multi" in operator:
        parts = [reals(g, batch, n, w) for n, w in zip((queries, keys, keys), widths, strict=True)]
        pasts = [reals(g, batch, heads, past, size) for _ in range(2 * bool(past))]
        inputs = [*parts, g.pick(None, biases), mask, bias, *pasts]
        return g.add(operator, *inputs, outputs=3 if past else 1, **settings)
    inputs = [reals(g, batch, queries, 5), weight(g, 5, sum(widths)), biases, mask]
    inputs += [reals(g, 2, batch, heads, past, size), None] if past else [None, bias]
    return g.add(operator, *inputs, outputs=2 if past else 1, qkv_hidden_sizes=widths, **settings)


@generates(MS + "GroupQueryAttention")
def group_query(g, operator):
    kv_heads, size, past = g.between(1, 2), g.pick(16, 32), g.pick(0, 0, 2, 5)
    heads, queries = kv_heads * g.between(1, 3), g.pick(1, 1, 4)
    batch = 1 if past and queries > 1 else g.between(1, 3)
    widths = [count * size for count in (heads, kv_heads, kv_heads)]
    parts = [reals(g, batch, queries, width) for width in g.pick(widths, [sum(widths)])]
    caches = [reals(g, batch, kv_heads, past, size) if past else None for _ in range(2)]
    total = past + queries - (g.pick(0, 0, 1) if past else 0)
    last = np.full(batch, total - 1, I32)
    last[1:] -= g.rng.integers(0, 2, batch - 1).astype(I32) * bool(past)
    rotary, pairs = g.pick(0, 1), g.pick(8, size // 2)
    tables = [weight(g, 12, pairs, chance=rotary) for _ in range(2)]
    return g.add(
        operator,
        *[*parts, None, None][:3],
        *caches,
        g.input(last),
        g.constant(total, I32),
        *tables,
        outputs=3,
        num_heads=heads,
        kv_num_heads=kv_heads,
        do_rotary=rotary,
        rotary_interleaved=g.pick(None, 1),
        local_window_size=g.pick(None, None, 2),
        softcap=g.pick(None, 2.0),
        scale=g.pick(None, 0.3),
    )


@generates(MS + "RotaryEmbedding", "RotaryEmbedding")
def rotary(g, operator):
    batch, heads, length, size = g.between(1, 3), g.between(1, 3), g.between(1, 5), g.pick(4, 16)
    x = reals(g, *g.pick((batch, heads, length, size), (batch, length, heads * size)))
    features = g.pick(None, size, 2)
    pairs, places = (features or size) // 2, integers(g, 0, 8, batch, length, dtype=I64)
    tables = [weight(g, 9, pairs) for _ in range(2)]
    if operator.startswith(MS):
        inputs = [places if g.chance(0.7) else g.constant([3], I64), *tables]
        heads = heads if features else g.pick(None, heads)
    elif g.chance(0.7):
        inputs = [*tables, places]
    else:
        inputs = [reals(g, batch, length, pairs) for _ in range(2)]
    settings = {"num_heads": heads, "rotary_embedding_dim": features, "interleaved": g.pick(0, 1)}
    return g.add(operator, x, *inputs, **settings)
