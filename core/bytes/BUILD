load("//tools/bazel:rules.bzl", "c_library")

# Questions about bytes from outside, which both the library and the program ask.
c_library(
    name = "bytes",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core:__subpackages__",
        "//tools/cli:__pkg__",
    ],
)
