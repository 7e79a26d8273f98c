load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "load",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    visibility = ["//core:__pkg__"],
    deps = [
        "//core/bytes",
        "//core/graph",
        "//core/load/onnx",
        "@nninfer_jansson//:lib",
        "@nninfer_yaml//:lib",
    ],
    # Sessions call in here, from a library that may come later on the link line.
    alwayslink = True,
)
