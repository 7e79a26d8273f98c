"""The operators of ai.onnx.ml, which scikit-learn's pipelines become."""

import numpy as np
from graph import Unsuitable, generates
from values import F32, FINITE, I64, PLAIN, SUMMABLE

TRANSFORMS = (None, "NONE", "LOGISTIC", "SOFTMAX")


def numbers(g, count, dtype=F32, kinds=FINITE):
    return g.array((count,), dtype, kinds).tolist()


@generates("ArrayFeatureExtractor")
def extractor(g, operator):
    x = g.first(operator, 1, 3, empty=False)
    picked = g.rng.integers(0, x.shape[-1], g.pick((1,), (4,), (2, 3)))
    return g.add(operator, x, g.operand(picked, constant=0.8))


@generates("Binarizer")
def binarizer(g, operator):
    x = g.first(operator)
    return g.add(operator, x, threshold=g.pick(None, 0.5, -2.0, -0.5, 2.0**24, 2.0**53, 1e30))


@generates("Imputer")
def imputer(g, operator):
    x = g.first(operator, 2, 2, ("special", "ties"), empty=False)
    count = g.pick(1, x.shape[1])
    reals = {"replaced_value_float": g.pick(None, np.nan, np.nan, -1.0, np.inf)}
    wholes = {"replaced_value_int64": g.pick(None, -1, 2**24 + 1)}
    # Exporters write the attribute of the other type too, with its default.
    if x.dtype == F32:
        settings = reals | g.pick({}, {"replaced_value_int64": 0})
        return g.add(operator, x, imputed_value_floats=numbers(g, count), **settings)
    settings = wholes | g.pick({}, {"replaced_value_float": 0.0})
    return g.add(operator, x, imputed_value_int64s=numbers(g, count, x.dtype), **settings)


@generates("LinearClassifier")
def classifier(g, operator):
    x, classes = g.first(operator, 2, 2, PLAIN, empty=False), g.between(2, 5)
    return g.add(
        operator,
        x,
        coefficients=numbers(g, classes * x.shape[1], kinds=["normal"]),
        intercepts=numbers(g, classes, kinds=["normal"]),
        classlabels_ints=(g.rng.permutation(classes) + g.pick(0, -1, 2**53)).tolist(),
        multi_class=g.pick(None, 0, 1),
        post_transform=g.pick(*TRANSFORMS),
        outputs=2,
    )


@generates("LinearRegressor")
def regressor(g, operator):
    x, targets = g.first(operator, 2, 2, SUMMABLE, empty=False), g.pick(1, 1, 2, 5)
    return g.add(
        operator,
        x,
        coefficients=numbers(g, targets * x.shape[1]),
        intercepts=g.pick(None, numbers(g, targets), numbers(g, targets)),
        targets=None if targets == 1 else targets,
        post_transform=g.pick(None, None, *TRANSFORMS),
    )


@generates("Normalizer")
def normalizer(g, operator):
    x = g.first(operator, 1, 2, SUMMABLE, empty=False)
    return g.add(operator, x, norm=g.pick("MAX", "L1", "L2"))


@generates("OneHotEncoder")
def encoder(g, operator):
    x = g.first(operator, 1, 2, ("ties", "offset", "special"), empty=False)
    present = np.unique(x.value[np.isfinite(x.value)].astype(I64))
    complete = len(present) < 20 and np.isfinite(x.value).all() and g.chance(0.3)
    categories = np.union1d(present if complete else present[::2][:8], [0, 3])
    zeros = 0 if complete else g.pick(None, 1)
    return g.add(operator, x, cats_int64s=g.rng.permutation(categories).tolist(), zeros=zeros)


@generates("Scaler")
def scaler(g, operator):
    x = g.first(operator, 1, 2, SUMMABLE, empty=False)
    count = g.pick(1, x.shape[-1], x.shape[-1])
    centre = np.nan_to_num(x.value.reshape(-1, x.shape[-1])[0, :count].astype(F32), posinf=0)
    offset = g.pick(numbers(g, count), centre.tolist())
    return g.add(operator, x, offset=offset, scale=numbers(g, count))


@generates("ZipMap")
def zip_map(g, operator):
    x = g.first(operator, 2, 2, empty=False)
    if x.shape[1] > 100:
        raise Unsuitable
    return g.add(operator, x, classlabels_int64s=g.rng.permutation(x.shape[1]).tolist())
