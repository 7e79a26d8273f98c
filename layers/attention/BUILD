load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "attention",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//kernels:math",
        "//layers/common",
        "//layers/strided",
    ],
)
