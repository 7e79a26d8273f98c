load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "logic",
    srcs = ["logic.c"],
    deps = ["//layers/common"],
)
