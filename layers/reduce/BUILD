load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "reduce",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//layers/common",
        "//layers/shape",
    ],
)
