load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "control",
    srcs = glob(["*.c"]),
    hdrs = ["repeat.h"],
    kernels = ["stack.cl"],
    deps = [
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/concat",
        "//layers/gather",
        "//layers/logic",
        "//layers/shape",
        "//layers/strided",
    ],
)
