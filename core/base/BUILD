load("//tools/bazel:rules.bzl", "c_library")

BYTES = [
    "json",
    "sniff",
    "utf8",
]

# Handling bytes and names from outside, which the program does too.
c_library(
    name = "bytes",
    srcs = [name + ".c" for name in BYTES],
    hdrs = [name + ".h" for name in BYTES],
    visibility = ["//tools/cli:__pkg__"],
    deps = ["@nninfer_jansson//:lib"],
)

c_library(
    name = "base",
    srcs = glob(
        ["*.c"],
        exclude = [name + ".c" for name in BYTES],
    ),
    hdrs = glob(["*.h"]),
    # Plugins call in here, from libraries that may come later on the link line.
    alwayslink = True,
    visibility = [
        "//core:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":bytes",
        "//core:headers",
        "//core/os",
    ],
)
