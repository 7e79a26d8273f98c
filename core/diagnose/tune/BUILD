load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "tune",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//core:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/diagnose",
        "@nninfer_xxhash//:lib",
    ],
)
