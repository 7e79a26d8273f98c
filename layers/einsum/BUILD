load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "einsum",
    srcs = ["einsum.c"],
    deps = [
        "//layers/arithmetic",
        "//layers/common",
        "//layers/dense",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
