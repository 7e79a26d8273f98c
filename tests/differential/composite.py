"""Operators that are made of others, and control flow."""

import numpy as np
from graph import Unsuitable, chain, generates
from onnx import helper, numpy_helper
from values import F32, FINITE, I32, I64, PLAIN


def reals(g, operator, **options):
    x = g.first(operator, **{"kinds": PLAIN, "empty": False, **options})
    if x.dtype != F32:
        raise Unsuitable
    return x


@generates("Shrink")
def shrink(g, operator):
    return g.add(operator, reals(g, operator), bias=g.pick(None, 1.5), lambd=g.pick(None, 0.0, 1.5))


@generates("SwiGLU", "GeGLU")
def gated(g, operator):
    gate = reals(g, operator)
    other = g.operand(g.array(gate.shape, F32, FINITE))
    return g.add(operator, gate, other, alpha=g.pick(None, 0.5), approximate=g.pick(None, "tanh"))


@generates("Hardmax")
def hardmax(g, operator):
    x = reals(g, operator, low=1, kinds=(*PLAIN, "ties"))
    return g.add(operator, x, axis=None if x.rank > 1 and g.chance(0.3) else g.axis(x.rank))


@generates("MeanVarianceNormalization")
def standardise(g, operator):
    x = reals(g, operator, low=1)
    axes = None if x.rank == 4 and g.chance(0.5) else g.axes(x.rank)
    return g.add(operator, x, axes=axes, epsilon=g.pick(None, 0.5))


@generates("CenterCropPad")
def crop_or_pad(g, operator):
    x = g.first(operator, low=1, empty=False)
    axes = g.pick(None, g.axes(x.rank))
    sizes = [max(1, x.shape[axis] + g.between(-4, 4)) for axis in axes or range(x.rank)]
    return g.add(operator, x, shape=sizes, axes=axes)


@generates("ReverseSequence")
def reverse_sequence(g, operator):
    x, time = g.first(operator, low=2, empty=False), g.pick(0, 1)
    lengths = g.operand(g.rng.integers(1, x.shape[time] + 1, x.shape[1 - time]))
    return g.add(operator, x, lengths, time_axis=time, batch_axis=1 - time)


@generates("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def loss(g, operator):
    x = reals(g, operator, low=2)
    classes, ignored = x.shape[1], g.pick(None, 1, -100)
    labels = g.rng.integers(classes, size=(x.shape[0], *x.shape[2:])).astype(g.pick(I32, I64))
    if ignored is not None:
        labels.flat[1::3] = ignored
    weights = g.operand(g.rng.uniform(0.5, 2, classes).astype(F32)) if g.chance(0.5) else None
    return g.add(
        operator,
        x,
        g.operand(labels),
        weights,
        ignore_index=ignored,
        reduction=g.pick(None, "none", "sum"),
        outputs=g.pick(1, 2) if operator.startswith("Softmax") else 1,
    )


@generates("Det")
def determinant(g, operator):
    """Of shuffled lines of a matrix that is far from singular."""
    order = g.between(1, 6)
    shape = (*g.pick((), (3,), (2, 2)), order, order)
    matrices = g.rng.uniform(-1, 1, shape) + order * np.eye(order)
    return g.add(operator, g.input(matrices[..., g.rng.permutation(order), :].astype(F32)))


@generates("GroupedMatMul")
def grouped_product(g, operator):
    tokens, terms, units, groups, picks = (g.between(1, 5) for _ in range(5))
    transposed = g.pick(None, 1)
    shape = (groups, units, terms) if transposed else (groups, terms, units)
    x, weights = g.input(g.array((tokens, terms), F32, PLAIN)), g.array(shape, F32, PLAIN)
    chosen = g.operand(g.rng.integers(groups, size=(tokens, picks)))
    bias = g.operand(g.array((groups, units), F32, PLAIN)) if g.chance(0.5) else None
    return g.add(operator, x, g.operand(weights), chosen, bias, transB=transposed)


@generates("CausalConvWithState")
def causal_conv(g, operator):
    batch, channels, length, taps = (g.between(1, 5) for _ in range(4))
    dilation = g.pick(None, 2) if g.has(operator, "dilation") else None
    x = g.input(g.array((batch, channels, length), F32, PLAIN))
    shapes = (channels, 1, taps), (channels,), (batch, channels, (taps - 1) * (dilation or 1))
    weight, bias, past = (g.array(shape, F32, PLAIN) for shape in shapes)
    bias, past = (g.operand(v) if v.size and g.chance(0.6) else None for v in (bias, past))
    settings = {"dilation": dilation, "activation": g.pick(None, "silu")}
    return g.add(operator, x, g.operand(weight), bias, past, outputs=2, **settings)


@generates("LinearAttention")
def linear_attention(g, operator):
    batch, tokens, heads, height, width, sharers = (g.between(1, 3) for _ in range(6))
    by_values = g.has(operator, "v_num_heads") and g.chance(0.5)
    queries, values = (heads, heads * sharers) if by_values else (heads * sharers, heads)
    rule = g.pick("linear", "gated", "delta", "gated_delta")

    def sequence(features, low=-1):
        return g.input(g.rng.uniform(low, low + 1.5, (batch, tokens, features)).astype(F32))

    return g.add(
        operator,
        *(sequence(n) for n in (queries * height, heads * height, values * width)),
        g.input(g.array((batch, values, height, width), F32, PLAIN)) if g.chance(0.5) else None,
        sequence(values * g.pick(1, height), -1.5) if "gated" in rule else None,
        sequence(g.pick(1, values), 0) if "delta" in rule else None,
        update_rule=rule,
        q_num_heads=queries,
        kv_num_heads=heads,
        v_num_heads=values if by_values else None,
        scale=g.pick(None, 0.5),
        outputs=g.pick(2, 3) if g.opset >= 29 else 2,
    )


def block(inputs, outputs, *nodes):
    """Each node is its operator, its inputs and its output."""
    made = [helper.make_node(operator, names, [result]) for operator, *names, result in nodes]
    ports = [[helper.make_empty_tensor_value_info(x) for x in side] for side in (inputs, outputs)]
    return helper.make_graph(made, "block", *ports)


@generates("ai.onnx.preview.FlexAttention")
def flex_attention(g, operator):
    batch, heads, sharers, queries, keys, depth, width = (g.between(1, 3) for _ in range(7))
    shapes = (heads * sharers, queries, depth), (heads, keys, depth), (heads, keys, width)
    return g.add(
        operator,
        *(g.input(g.array((batch, *shape), F32, ["normal"])) for shape in shapes),
        scale=g.pick(None, 0.5),
        score_mod=g.pick(None, block(["scores"], ["capped"], ("Tanh", "scores", "capped"))),
        prob_mod=g.pick(None, block(["odds"], ["squares"], ("Mul", "odds", "odds", "squares"))),
    )


@generates("If")
def branch(g, operator):
    branches = {}
    for side in ("then_branch", "else_branch"):
        table = numpy_helper.from_array(g.array((g.between(1, 3), 2), I64))
        branches[side] = block([], [side])
        branches[side].node.append(helper.make_node("Constant", [], [side], value=table))
    return g.add(operator, g.operand(np.array(g.chance(0.5))), **branches)


@generates("Loop")
def loop(g, operator):
    """It adds a step to a total until that reaches a limit."""
    body = block(
        ["i", "going", "total", "step", "limit"],
        ["goes_on", "next", "same_step", "same_limit", "product"],
        ("Add", "total", "step", "next"),
        ("Less", "next", "limit", "goes_on"),
        ("Identity", "step", "same_step"),
        ("Identity", "limit", "same_limit"),
        ("Mul", "next", "total", "product"),
    )
    for port, code in zip(body.input, (7, 9), strict=False):  # ONNX Runtime needs these two
        port.CopyFrom(helper.make_tensor_value_info(port.name, code, []))
    trips, going = g.operand(np.array(g.between(1, 6))), g.operand(np.array(True))
    states = [g.operand(np.array([g.between(1, most)])) for most in (3, 3, 12)]
    return g.add(operator, trips, going, *states, body=body, outputs=4)


@generates("Scan")
def scan(g, operator):
    g.opset = max(g.opset, 9)
    x = reals(g, operator, low=2, high=3)
    if max(x.shape) > 40:
        raise Unsuitable
    axis = g.axis(x.rank)
    start = g.operand(g.array(x.value.take(0, axis).shape, F32, PLAIN))
    body = block(
        ["sum", "item"],
        ["next", "gap"],
        ("Add", "sum", "item", "next"),
        ("Sub", "item", "sum", "gap"),
    )
    for port in (*body.input, *body.output):
        port.CopyFrom(helper.make_tensor_value_info(port.name, 1, start.shape))
    return g.add(
        operator,
        start,
        x,
        body=body,
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=g.pick(None, [1]),
        scan_output_axes=g.pick(None, [g.axis(x.rank)]),
        scan_output_directions=g.pick(None, [1]),
        outputs=2,
    )


@chain
def loop_between_maps(g):
    """What surrounds a loop may fold into its neighbours, but never into it."""
    g.opset = max(g.opset, 13)
    steps, width = g.between(1, 12), g.pick(1, 3, 8, 19)
    x = g.add("Tanh", g.input(g.array((g.between(1, 3), steps, width), F32, ["normal"])))
    start = g.add("Neg", g.add("Gather", x, g.constant(np.array(0)), axis=1))
    weight = numpy_helper.from_array(g.array((width, width), F32, ["normal"]) / width, "weight")
    body = block(
        ["state", "other", "item"],
        ["next", "same", "mixed"],
        ("MatMul", "state", "weight", "mixed"),
        ("Add", "mixed", "item", "sum"),
        ("Sub", "sum", "other", "next"),
        ("Identity", "state", "same"),
    )
    body.initializer.append(weight)
    for port in (*body.input, *body.output):
        port.CopyFrom(helper.make_tensor_value_info(port.name, 1, start.shape))
    last, before, each = g.add(
        "Scan",
        start,
        g.add("Abs", start),
        x,
        body=body,
        num_scan_inputs=1,
        scan_input_axes=[1],
        scan_input_directions=[g.between(0, 1)],
        scan_output_axes=[g.between(0, 2)],
        scan_output_directions=[g.between(0, 1)],
        outputs=3,
    )
    return g.pick(g.add("Mul", g.add("Add", last, before), start), g.add("Relu", each))
