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
        "//layers/logic:logic_types",
        "//layers/math",
        "//layers/shape:shape_types",
    ],
)
