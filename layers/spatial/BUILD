load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "spatial",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//layers/cast",
        "//layers/common",
        "//layers/concat",
        "//layers/gemm",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
