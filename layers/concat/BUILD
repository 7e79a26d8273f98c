load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "concat",
    srcs = ["concat.c"],
    kernels = ["concat.cl"],
    deps = ["//layers/common"],
)
