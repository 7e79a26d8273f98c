"""scikit-learn pipelines of the kinds that people export, fitted to seeded data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union


def classifier(activation: str = "relu") -> Any:
    return MLPClassifier((20, 9), activation=activation, max_iter=60, random_state=0)


def regressor(activation: str = "relu") -> Any:
    return MLPRegressor(hidden_layer_sizes=17, activation=activation, max_iter=60, random_state=0)


def columns(unknown: str) -> Any:
    encoder = preprocessing.OneHotEncoder(handle_unknown=unknown, sparse_output=False)
    return ColumnTransformer(
        [("numbers", preprocessing.StandardScaler(), [0, 1, 2, 3]), ("kinds", encoder, [6, 7])],
        remainder="passthrough",
    )


# Name: the target, then the steps.
MODELS: dict[str, tuple[Any, ...]] = {
    "binary": ("binary", preprocessing.StandardScaler(), classifier()),
    "multiclass": ("classes", preprocessing.MinMaxScaler(), classifier("tanh")),
    "string-classes": ("names", preprocessing.RobustScaler(), classifier("logistic")),
    "regressor": ("value", preprocessing.MaxAbsScaler(), regressor("identity")),
    "clipped": ("value", preprocessing.MinMaxScaler(clip=True), regressor()),
    "normalizer-l1": ("value", preprocessing.Normalizer("l1"), regressor()),
    "normalizer-l2": ("classes", preprocessing.Normalizer("l2"), classifier()),
    "normalizer-max": ("value", preprocessing.Normalizer("max"), regressor()),
    "binarizer": ("binary", preprocessing.Binarizer(threshold=0.3), classifier()),
    "pca": ("classes", preprocessing.StandardScaler(), PCA(5, whiten=True), classifier()),
    "union": ("value", make_union(TruncatedSVD(3, random_state=0), PCA(2)), regressor()),
    "select": ("classes", SelectKBest(k=4), classifier()),
    "polynomial": ("value", preprocessing.PolynomialFeatures(2), Ridge()),
    "imputer": ("binary", SimpleImputer(), preprocessing.StandardScaler(), classifier()),
    "columns": ("classes", columns("ignore"), classifier()),
    "columns-strict": ("value", columns("error"), regressor()),
    "logistic-binary": ("binary", preprocessing.StandardScaler(), LogisticRegression()),
    "logistic": ("classes", LogisticRegression()),
    "logistic-strings": ("names", LogisticRegression()),
    "sgd": ("classes", SGDClassifier(loss="log_loss", alpha=0.1, random_state=0)),
    "discriminant": ("classes", LinearDiscriminantAnalysis()),
    "naive-bayes": ("classes", GaussianNB()),
    "ridge-targets": ("values", Ridge()),
}


def fit(name: str) -> tuple[Any, NDArray[np.float32]]:
    """The fitted pipeline and its training rows."""
    random = np.random.default_rng(0)
    x = random.normal(0.5, 2, (300, 8)).astype(np.float32)
    x[:, 6:] = random.integers(0, 4, (300, 2))
    scores = x @ random.normal(size=(8, 3))
    targets = {
        "binary": (scores[:, 0] > 0).astype(np.int64),
        "classes": np.array([3, 10, 42])[scores.argmax(1)],
        "names": np.array(["cat", "dog", "emu"])[scores.argmax(1)],
        "value": scores[:, 0],
        "values": scores,
    }
    target, *steps = MODELS[name]
    if isinstance(steps[0], SimpleImputer):
        x[random.random(x.shape) < 0.1] = np.nan
    return make_pipeline(*steps).fit(x, targets[target]), x
