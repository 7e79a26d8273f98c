load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "runtime",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core/runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//core/compile"],
)
