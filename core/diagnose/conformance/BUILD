load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "conformance",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["conformance.h"],
    ),
    hdrs = ["conformance.h"],
    kernels = ["relay.cl"],
    visibility = [
        "//core:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/diagnose",
    ],
)
