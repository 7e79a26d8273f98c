load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "control",
    srcs = ["control.c"],
    deps = [
        "//layers/common",
        "//layers/concat",
        "//layers/gather",
        "//layers/logic",
        "//layers/shape",
        "//layers/strided",
    ],
)
