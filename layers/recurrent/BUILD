load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "recurrent",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//kernels:math",
        "//layers/arithmetic",
        "//layers/common",
        "//layers/concat",
        "//layers/dense",
        "//layers/shape",
        "//layers/strided",
    ],
)
