load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "history",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = ["append.cl"],
    deps = [
        "//layers/common",
        "//layers/shape",
        "//layers/strided",
    ],
)
