load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "cast",
    srcs = glob(["*.c"]),
    hdrs = ["quantize.h"],
    kernels = glob(["*.cl"]),
    deps = ["//layers/common"],
)
