load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "c_library")

[nninfer_test(
    name = name + "_test",
    cache = name == "empty",  # it tunes
    tags = ["threads"] if name == "lengths" else [],
    deps = [
        ":lengths",
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
) for name in [
    "attention",
    "empty",
    "eviction",
    "lengths",
    "plugins",
    "recurrent",
    "sizes",
]]

c_library(
    name = "lengths",
    testonly = True,
    srcs = ["lengths.c"],
    hdrs = ["lengths.h"],
    deps = [
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)
