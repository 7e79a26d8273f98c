load("//tools/bazel:rules.bzl", "nninfer_layer")

# The types alone, for the families that this one's ONNX operators need.
nninfer_layer(
    name = "logic_types",
    srcs = ["logic.c"],
    deps = ["//layers/common"],
)

nninfer_layer(
    name = "logic",
    srcs = ["onnx.c"],
    deps = [
        ":logic_types",
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/reduce",
        "//layers/shape:shape_types",
        "//layers/strided",
    ],
)
