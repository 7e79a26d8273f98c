load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "reduce",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    kernels = glob(["*.cl"]),
    deps = [
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/logic",
        "//layers/math",
        "//layers/shape",
    ],
)
