load("//layers:all.bzl", "ALL_LAYERS")
load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "nninfer_layer", "nninfer_library")

nninfer_layer(
    name = "custom",
    srcs = ["custom.c"],
    kernels = ["maxout.cl"],
    deps = ["//kernels:math"],
)

nninfer_library(
    name = "nninfer_custom",
    layers = ALL_LAYERS + [":custom"],
)

nninfer_test(
    name = "custom_test",
    data = ["model.yaml"],
    library = ":nninfer_custom",
    deps = [
        "@nninfer_jansson//:lib",
    ],
)
