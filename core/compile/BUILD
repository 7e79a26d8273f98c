load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "compile",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core/runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/codegen",
        "//core/model",
        "//core/opencl",
    ],
)
