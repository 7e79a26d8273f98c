load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "nninfer",
    visibility = ["//visibility:public"],
    deps = [
        "//tools/cli",
        "//:nninfer",
    ],
)
