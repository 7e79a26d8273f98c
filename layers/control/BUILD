load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "control",
    srcs = ["control.c"],
    hdrs = ["steps.h"],
    deps = [
        "//layers/common",
        "//layers/concat",
        "//layers/gather",
        "//layers/logic",
        "//layers/shape",
        "//layers/strided",
    ],
)
