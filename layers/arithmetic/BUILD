load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "arithmetic",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = ["integers.cl"],
    deps = [
        "//layers/cast",
        "//layers/common",
    ],
)
