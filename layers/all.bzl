"""The built-in families of layer types."""

ALL_LAYERS = [
    "//layers/activation",
    "//layers/arithmetic",
    "//layers/attention",
    "//layers/cast",
    "//layers/concat",
    "//layers/dense",
    "//layers/einsum",
    "//layers/gather",
    "//layers/logic",
    "//layers/logic:logic_types",
    "//layers/math",
    "//layers/matmul",
    "//layers/normalize",
    "//layers/recurrent",
    "//layers/reduce",
    "//layers/shape",
    "//layers/shape:shape_types",
    "//layers/signal",
    "//layers/spatial",
    "//layers/strided",
]
