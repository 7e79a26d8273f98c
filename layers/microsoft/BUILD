load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "microsoft",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//layers/activation",
        "//layers/arithmetic",
        "//layers/attention",
        "//layers/cast",
        "//layers/common",
        "//layers/concat",
        "//layers/dense",
        "//layers/gather",
        "//layers/logic",
        "//layers/matmul",
        "//layers/normalize",
        "//layers/quantized",
        "//layers/recurrent",
        "//layers/reduce",
        "//layers/shape",
        "//layers/spatial",
        "//layers/strided",
    ],
)
