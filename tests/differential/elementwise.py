"""Operators on each element: functions, arithmetic, comparisons and casts."""

import ml_dtypes
import numpy as np
import values
from graph import generates, type_code
from onnx import numpy_helper
from values import BOOL, F32, TYPES


@generates(*"Abs Ceil Cos Erf Exp Floor HardSwish IsNaN Log Mish Neg Not Reciprocal".split())
@generates(*"Relu Round Sigmoid Sign Sin Softplus Softsign Sqrt Tanh".split())
@generates(*"Acos Acosh Asin Asinh Atan Atanh Cosh Expm1 Log1p Sinh Tan".split())
def function(g, operator):
    return g.add(operator, g.first(operator))


@generates("Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "Swish", "ThresholdedRelu")
def function_with_attributes(g, operator):
    alpha = g.pick(None, 0.1, 0.5, 2.0, -1.5, 1.0 if operator == "Celu" else 0.0)
    other = g.pick(None, 0.25, 3.0, -1.0)
    return g.add(operator, g.first(operator), alpha=alpha, beta=other, gamma=other)


@generates("Gelu")
def gelu(g, operator):
    return g.add(operator, g.first(operator), approximate=g.pick(None, "none", "tanh"))


@generates("IsInf")
def is_inf(g, operator):
    sides = {side: g.pick(None, 0, 1) for side in ("detect_negative", "detect_positive")}
    return g.add(operator, g.first(operator, kinds=["special"]), **sides)


@generates(*"Add And Equal Greater GreaterOrEqual Less LessOrEqual Mul Or Sub Xor".split())
def pair(g, operator):
    a = g.first(operator)
    if g.chance(0.2):  # ties and near ties
        nudge = g.array(a.shape, BOOL).astype(a.dtype)
        b = g.operand(np.asarray(a.value + nudge))
    else:
        b = a if g.chance(0.05) else g.operand(g.array(g.across(a.shape), a.dtype))
    return g.add(operator, *g.pick((a, b), (b, a)))


@generates("Div", "Mod")
def quotient(g, operator):
    a = g.first(operator)
    b = g.array(g.across(a.shape), a.dtype)
    if a.dtype != F32 and g.chance(0.95):
        b[b == 0] = 3 if a.dtype.kind == "u" else -1
    fmod = 1 if a.dtype == F32 else g.pick(None, 0, 1)
    return g.add(operator, a, g.operand(b), fmod=fmod)


@generates("Pow")
def power(g, operator):
    a = g.first(operator, kinds=(*values.PLAIN, "positive", "special", "wide"))
    dtype = g.pick(a.dtype, *g.types(operator, 1))
    if g.chance(0.4):
        b = np.full(g.pick((), (1,), (1, 1)), g.pick(0, 1, 2, 3, 0.5, -0.5, -1, -2, 7)).astype(
            dtype
        )
    else:
        b = g.array(g.across(a.shape), dtype, (*values.PLAIN, "special"))
    return g.add(operator, a, g.operand(b if a.dtype == F32 else np.asarray(abs(b))))


@generates("Max", "Mean", "Min", "Sum")
def variadic(g, operator):
    kinds = values.ANY if operator in ("Max", "Min") else values.SUMMABLE
    x = g.first(operator, kinds=kinds)
    shapes = [g.within(x.shape) if g.opset >= 8 else x.shape for _ in range(g.pick(0, 1, 1, 2, 4))]
    operands = [g.operand(g.array(shape, x.dtype, kinds)) for shape in shapes]
    operands.insert(g.between(0, len(operands)), x)
    return g.add(operator, *operands)


@generates("Clip")
def clip(g, operator):
    x = g.first(operator)

    def bound():
        number = g.pick(g.array((), x.dtype), g.array((), x.dtype, ["ties"]), np.zeros((), x.dtype))
        if g.chance(0.3) or number != number:
            return None
        return float(number) if g.opset < 11 else g.operand(number, constant=0.7)

    return g.add(operator, x, min=bound(), max=bound())


@generates("PRelu")
def prelu(g, operator):
    x = g.first(operator)
    return g.add(operator, x, g.operand(g.array(g.within(x.shape), x.dtype), constant=0.7))


@generates("Where")
def where(g, operator):
    condition = g.first(operator)
    dtype, whole = g.pick(F32, *TYPES), g.across(condition.shape)
    sides = [g.operand(g.array(g.within(whole), dtype)) for _ in range(2)]
    return g.add(operator, condition, *sides)


def stored_in_another_type(g):
    """A weight that the graph casts before it uses it."""
    shape = g.shape(may_be_empty=False)
    reals = ["f2", "f8", ml_dtypes.bfloat16][: 2 + (g.opset >= 13)]
    dtype = np.dtype(g.pick("u1", "i1", "u2", "i2", "u4", "u8", *reals))
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        value = np.asarray(g.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    else:
        value = np.asarray(g.array(shape).astype(float) * (1 - 2.0**-40)).astype(dtype)
    if dtype.kind in "iu" and g.opset >= 9 and g.chance(0.3):
        return g.add("Constant", value=numpy_helper.from_array(value))
    return g.constant(value)


@generates("Cast", "CastLike")
def cast(g, operator):
    to = g.pick(*TYPES, *(values.NARROW if g.narrow else ()))
    if g.reached is None and g.chance(0.4 if operator == "Cast" else 0.05):
        x, to = stored_in_another_type(g), g.pick(F32, to)
    else:
        x = g.first(operator)
    if operator == "CastLike":
        return g.add(operator, x, g.operand(np.zeros(1, to)))
    return g.add(operator, x, to=type_code(to), saturate=g.pick(None, 1))
