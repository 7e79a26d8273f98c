load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "math",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = ["//kernels:math"],
)
