load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "passes",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core/model:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//core/ir"],
)
