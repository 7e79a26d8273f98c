"""Random operators, set so that chance has no say. //tests/onnx:random_test checks their spread."""

import numpy as np
from graph import Unsuitable, generates
from specification import rule
from values import BOOL, F32, I32


@generates("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")
def noise(g, operator):
    if g.reached is not None:
        raise Unsuitable
    x, at = g.input(g.array(g.shape(1, 3, False))), g.pick(-2.5, 1.0)
    operands = [x] if "Like" in operator else []
    settings = {"mean": at, "scale": 1e-20, "low": at, "high": at, "seed": g.pick(None, 3.0)}
    return g.add(operator, *operands, shape=list(x.shape), **settings)


@generates("Bernoulli", "Multinomial")
def choice(g, operator):
    if g.reached is not None:
        raise Unsuitable
    if operator == "Bernoulli":
        return g.add(operator, g.input(g.array(g.shape(1, 3, False), BOOL).astype(F32)))
    classes = g.between(1, 9)
    logits = np.eye(classes, dtype=F32)[g.rng.integers(classes, size=g.between(1, 4))] * 100
    return g.add(operator, g.input(logits), sample_size=g.pick(None, 3))


@rule("RandomNormal RandomNormalLike RandomUniform RandomUniformLike", "it has no spread")
def only_value(call):
    shape = call.inputs[0].shape if call.inputs else call.get("shape")
    return [np.full(shape, call.get("mean", call.get("low")))]


@rule("Bernoulli", "a chance of 1 gives 1")
def certain(call):
    return [call.inputs[0].round()]


@rule("Multinomial", "one class has all the weight")
def likeliest(call):
    return [call.inputs[0].argmax(1)[:, None].repeat(call.get("sample_size", 1), 1).astype(I32)]
