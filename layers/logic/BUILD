load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "logic",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//layers/cast",
        "//layers/common",
    ],
)
