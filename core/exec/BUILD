load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "exec",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core:__pkg__",
        "//core/report:__pkg__",
        "//core/conformance:__pkg__",
        "//core/tune:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/opencl",
        "//core/model",
        "//core/plan",
    ],
)
