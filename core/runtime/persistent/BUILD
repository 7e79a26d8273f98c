load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "persistent",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core/api:__pkg__",
        "//core/runtime/state:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//core/runtime"],
)
