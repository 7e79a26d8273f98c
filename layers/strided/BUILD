load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "strided",
    srcs = glob(["*.c"]) + ["slice.h"],
    hdrs = ["strided.h"],
    kernels = glob(["*.cl"]),
    deps = ["//layers/shape:shape_types"],
)
