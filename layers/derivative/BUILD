load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "derivative",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//layers/activation",
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/concat",
        "//layers/dense",
        "//layers/gather",
        "//layers/logic",
        "//layers/math",
        "//layers/matmul",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
