load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "math",
    srcs = ["math.c"],
    deps = [
        "//kernels:math",
        "//layers/common",
    ],
)
