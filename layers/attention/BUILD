load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "attention",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//kernels:math",
        "//layers/activation",
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/concat",
        "//layers/gather",
        "//layers/logic",
        "//layers/matmul",
        "//layers/normalize",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
