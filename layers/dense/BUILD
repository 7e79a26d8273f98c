load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "dense",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//kernels:products",
        "//layers/common",
        "//layers/shape",
        "//layers/strided",
    ],
)
