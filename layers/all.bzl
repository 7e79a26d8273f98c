"""The built-in families of layer types."""

ALL_LAYERS = [
    "//layers/activation",
    "//layers/arithmetic",
    "//layers/math",
    "//layers/dense",
]
