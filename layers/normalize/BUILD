load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "normalize",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//kernels:math",
        "//kernels:reduce",
        "//layers/arithmetic",
        "//layers/common",
        "//layers/math",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
