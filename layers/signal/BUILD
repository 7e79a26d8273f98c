load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "signal",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/concat",
        "//layers/dense",
        "//layers/gather",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
