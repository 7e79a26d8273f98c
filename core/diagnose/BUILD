load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "diagnose",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core/diagnose:__subpackages__",
        "//core:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//core/api"],
)
