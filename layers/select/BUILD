load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "select",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/gather",
        "//layers/logic",
        "//layers/reduce",
        "//layers/shape",
        "//layers/strided",
    ],
)
