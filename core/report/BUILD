load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "report",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core:__pkg__",
        "//core/conformance:__pkg__",
        "//core/tune:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/exec",
    ],
)
