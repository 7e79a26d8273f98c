load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "composite",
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
        "//layers/control",
        "//layers/gather",
        "//layers/logic",
        "//layers/math",
        "//layers/matmul",
        "//layers/normalize",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
