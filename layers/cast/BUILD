load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "cast",
    srcs = ["cast.c"],
    deps = ["//layers/common"],
)
