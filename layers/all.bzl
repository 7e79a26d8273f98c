"""The built-in families of layer types."""

ALL_LAYERS = [
    "//layers/activation",
    "//layers/arithmetic",
    "//layers/dense",
    "//layers/gather",
    "//layers/math",
    "//layers/matmul",
    "//layers/reduce",
    "//layers/shape",
    "//layers/strided",
]
