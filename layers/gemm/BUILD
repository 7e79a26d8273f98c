load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "gemm",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    kernels = glob(["*.cl"]),
    visibility = ["//visibility:public"],
    deps = [
        "//core:plugin_api",
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/shape",
        "//layers/strided",
    ],
)
