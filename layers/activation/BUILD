load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "activation",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//kernels:math",
        "//layers/common",
        "//layers/shape",
    ],
)
