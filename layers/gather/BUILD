load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "gather",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//layers/common",
        "//layers/strided",
    ],
)
