load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "quantized",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    hdrs = ["linear.h"],
    kernels = glob(["*.cl"]),
    deps = [
        "//layers/activation",
        "//layers/arithmetic",
        "//layers/bitwise",
        "//layers/cast",
        "//layers/common",
        "//layers/concat",
        "//layers/dense",
        "//layers/gather",
        "//layers/logic",
        "//layers/math",
        "//layers/normalize",
        "//layers/reduce",
        "//layers/shape",
        "//layers/spatial",
        "//layers/strided",
    ],
)
