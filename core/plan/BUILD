load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "plan",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core/exec:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/codegen",
        "//core/target",
        "@nninfer_jansson//:lib",
    ],
)
