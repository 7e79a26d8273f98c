load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "dense",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//layers/common",
        "//layers/gemm",
        "//layers/shape",
        "//layers/strided",
    ],
)
