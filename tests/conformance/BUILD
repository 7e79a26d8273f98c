load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "conformance",
    testonly = True,
    srcs = [
        "conformance.c",
        "model.c",
        "trial.c",
        "trial.h",
    ],
    hdrs = ["conformance.h"],
    kernels = ["relay.cl"],
    visibility = ["//visibility:public"],
    deps = ["//core"],
)

nninfer_test(
    name = "registry_test",
    size = "large",
    deps = [":conformance"],
)

nninfer_test(
    name = "harness_test",
    deps = [":conformance"],
)
