load("//tools/bazel:rules.bzl", "c_library")

# Handling bytes and names from outside, which both the library and the program do.
c_library(
    name = "bytes",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core:__subpackages__",
        "//tools/cli:__pkg__",
    ],
    deps = ["@nninfer_jansson//:lib"],
)
