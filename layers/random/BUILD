load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "random",
    srcs = ["random.c"],
    kernels = ["random.cl"],
    deps = [
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/logic",
        "//layers/math",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
