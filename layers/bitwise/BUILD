load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "bitwise",
    srcs = ["bitwise.c"],
    deps = [
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
    ],
)
