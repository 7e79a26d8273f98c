load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "COPTS")

nninfer_test(
    name = "resident_test",
    cache = False,
    linkopts = ["-Wl,--wrap=clCreateBuffer"],
    tags = ["threads"],
    deps = ["//tests/session:fixtures"],
)

# Short here. docs/low-latency.md has the command for a GPU.
cc_test(
    name = "soak",
    size = "medium",
    srcs = ["soak.c"],
    args = [
        "cpu",
        "300",
    ],
    copts = COPTS,
    linkstatic = True,
    tags = ["threads"],
    deps = [
        "//:nninfer",
        "//core/api",
        "//core/base",
        "@nninfer_jansson//:lib",
    ],
)
