"""Recurrent layers. The evaluator knows few of their options, so a rule spells them out."""

import numpy as np
from graph import Unsuitable, generates
from specification import rule
from values import F32, I32, PLAIN

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
FUNCTIONS = {
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Tanh": np.tanh,
    "Relu": lambda x: np.maximum(x, 0),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "LeakyRelu": lambda x, alpha: np.where(x < 0, alpha * x, x),
    "ThresholdedRelu": lambda x, alpha: np.where(x > alpha, x, 0),
    "Elu": lambda x, alpha: np.where(x < 0, alpha * np.expm1(x), x),
    "Affine": lambda x, alpha, beta: alpha * x + beta,
    "ScaledTanh": lambda x, alpha, beta: alpha * np.tanh(beta * x),
    "HardSigmoid": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
}


def parameters_of(name):
    return FUNCTIONS[name].__code__.co_argcount - 1 if name != "Tanh" else 0


@generates(*GATES)
def recurrent(g, operator):
    if g.reached is not None:
        raise Unsuitable
    steps, batch, features = g.pick(1, 1, 2, 5, 9), g.pick(1, 1, 2, 7), g.between(1, 6)
    units, direction = g.pick(1, 3, 8, 16, 19), g.pick(None, "forward", "reverse", "bidirectional")
    count, width = 1 + (direction == "bidirectional"), GATES[operator] * units
    layout = g.pick(None, None, 1) if g.has(operator, "layout") else None

    def weight(*shape, chance=1):
        array = g.array(shape, F32, ("normal",)) / F32.type(np.sqrt(units + 3))
        return g.operand(array, constant=0.85) if g.chance(chance) else None

    def state():
        shape = (batch, count, units) if layout else (count, batch, units)
        return g.operand(g.array(shape, F32, PLAIN), constant=0.2) if g.chance(0.7) else None

    shape = (batch, steps, features) if layout else (steps, batch, features)
    inputs = [g.input(g.array(shape, F32, PLAIN)), weight(count, width, features)]
    inputs += [weight(count, width, units), weight(count, 2 * width, chance=0.7)]
    lengths = g.rng.integers(0, steps + 1, batch).astype(I32)
    inputs += [g.operand(lengths) if g.chance(0.3) else None, state()]
    if operator == "LSTM":
        inputs += [state(), weight(count, 3 * units, chance=0.3)]
    names = [g.pick(usual, g.pick(*FUNCTIONS)) for usual in USUAL[operator] * count]
    names = names if g.chance(0.3) else None
    alphas, betas = (
        [g.pick(0.25, 0.5) for name in names or () if parameters_of(name) > k] for k in (0, 1)
    )
    return g.add(
        operator,
        *inputs,
        outputs=3 if operator == "LSTM" else 2,
        hidden_size=units,
        direction=direction,
        layout=layout,
        activations=names,
        activation_alpha=alphas or None,
        activation_beta=betas or None,
        clip=g.pick(None, None, None, 0.7),
        input_forget=g.pick(None, None, None, 1),
        linear_before_reset=g.pick(None, 0, 1, 1),
    )


def functions_of(call, count):
    lists = [iter(call.get(f"activation_{name}", ())) for name in ("alpha", "beta")]
    names = [name.decode() for name in call.get("activations", ())] or USUAL[call.operator] * count
    bound = [(FUNCTIONS[n], [next(each) for each in lists[: parameters_of(n)]]) for n in names]
    return np.reshape([lambda x, f=f, p=p: f(x, *p) for f, p in bound], (count, -1))


def advance(call, functions, given, r, bias, peepholes, h, c):
    def clip(x):
        return np.clip(x, -call.get("clip", np.inf), call.get("clip", np.inf))

    sums = np.split(given + h @ r.T + bias, GATES[call.operator], 1)
    if call.operator == "RNN":
        return functions[0](clip(sums[0])), c
    gate, candidate = (lambda x, f=f: f(clip(x)) for f in functions[:2])
    if call.operator == "GRU":
        keep, reset, last = gate(sums[0]), gate(sums[1]), slice(2 * h.shape[1], None)
        own = (reset * h) @ r[last].T + bias[last]
        own = reset * (h @ r[last].T + bias[last]) if call.get("linear_before_reset") else own
        return (1 - keep) * candidate(given[:, last] + own) + keep * h, c
    peeks = np.split(peepholes, 3)
    enter = gate(sums[0] + peeks[0] * c)
    forget = 1 - enter if call.get("input_forget") else gate(sums[2] + peeks[2] * c)
    c = forget * c + enter * candidate(sums[3])
    return gate(sums[1] + peeks[1] * c) * functions[2](c), c


@rule("RNN GRU LSTM", "a recurrence is its formulas, with all its options")
def recurrence(call):
    def given(index, *shape):
        return np.zeros(shape) if call.input(index) is None else call.input(index)

    def turn(array):
        return array.swapaxes(0, 1) if call.get("layout") else array

    x, w, r = turn(call.inputs[0]), *call.inputs[1:3]
    (steps, batch, _), (count, width, units) = x.shape, r.shape
    lengths = np.full(batch, steps) if call.input(4) is None else call.input(4)
    bias, peepholes = given(3, count, 2 * width), given(7, count, 3 * units)
    y = np.zeros((steps, count, batch, units))
    h, c = (turn(given(i, *turn(y[0]).shape)).copy() for i in (5, 6))
    for d, functions in enumerate(functions_of(call, count)):
        for t in range(steps)[:: -1 if d or call.get("direction") == "reverse" else 1]:
            products, live = x[t] @ w[d].T + bias[d, :width], t < lengths
            new = advance(
                call, functions, products, r[d], bias[d, width:], peepholes[d], h[d], c[d]
            )
            h[d, live], c[d, live] = new[0][live], new[1][live]
            y[t, d, live] = h[d, live]
    h[:, lengths == 0] = c[:, lengths == 0] = 0
    outputs = [y.transpose(2, 0, 1, 3) if call.get("layout") else y, turn(h), turn(c)]
    return outputs[: len(call.node.output)]
