load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "support",
    testonly = True,
    srcs = [
        "main.c",
        "support.c",
    ],
    hdrs = ["support.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//core:plugin_api",
        "@nninfer_check//:lib",
    ],
)
