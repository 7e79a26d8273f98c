load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "cast",
    srcs = ["cast.c"],
    kernels = ["cast.cl"],
    deps = ["//layers/common"],
)
