load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "activation",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//kernels:math",
        "//layers/arithmetic",
        "//layers/common",
        "//layers/logic",
        "//layers/shape",
    ],
)
