load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:rules.bzl", "c_library")

cc_library(
    name = "headers",
    hdrs = glob(["include/nninfer/*.h"]),
    includes = ["include"],
    visibility = ["//core:__subpackages__"],
)

filegroup(
    name = "header_files",
    srcs = glob(["include/nninfer/*.h"]),
    visibility = [
        "//tests/examples:__pkg__",
        "//tools/package:__pkg__",
    ],
)

# All that a layer may include. Its functions come with the library that registers the layer.
cc_library(
    name = "plugin_api",
    visibility = ["//visibility:public"],
    deps = [":headers"],
)

c_library(
    name = "core",
    srcs = ["open.c"],
    linkopts = ["-lm"],
    visibility = ["//visibility:public"],
    deps = [
        "//core/diagnose/conformance",
        "//core/api",
        "//core/model",
        "//core/import",
        "//core/diagnose",
        "//core/diagnose/tune",
    ],
)
