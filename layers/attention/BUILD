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
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/concat",
        "//layers/logic",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
