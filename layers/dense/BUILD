load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "dense",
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
        "//layers/gather",
        "//layers/gemm",
        "//layers/matmul",
        "//layers/normalize",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
