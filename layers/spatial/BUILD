load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "spatial",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//layers/common",
        "//layers/gemm",
        "//layers/shape",
    ],
)
