load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "scan",
    srcs = ["cumsum.c"],
    kernels = ["cumsum.cl"],
    deps = ["//layers/common"],
)
