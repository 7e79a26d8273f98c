load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "device",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    kernels = glob(["*.cl"]),
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    visibility = [
        "//core/exec:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/base",
        "@nninfer_opencl//:lib",
        "@nninfer_xxhash//:lib",
    ],
)
