load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "matmul",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//layers/arithmetic",
        "//layers/common",
        "//layers/shape",
    ],
)
