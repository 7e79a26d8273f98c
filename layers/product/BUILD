load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "product",
    srcs = glob(["*.c"]),
    hdrs = ["product.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//core:plugin_api",
        "//kernels:products",
        "//layers/common",
        "//layers/shape",
    ],
)
