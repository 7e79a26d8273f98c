load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "target",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//core:headers"],
)
