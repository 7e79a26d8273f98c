load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "opencl",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    kernels = glob(["**/*.cl"]),
    visibility = [
        "//core/compile:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/base",
        "//core/os",
        "//core/target",
        "@nninfer_opencl//:lib",
        "@nninfer_xxhash//:lib",
    ],
)
