load("//tools/bazel:rules.bzl", "nninfer_layer")

# The types alone, for the families that this one's ONNX operators need.
nninfer_layer(
    name = "shape_types",
    srcs = ["shape.c"],
    hdrs = [
        "features.h",
        "reshape.h",
    ],
    deps = ["//layers/common"],
)

nninfer_layer(
    name = "shape",
    srcs = glob(["onnx*"]),
    deps = [
        ":shape_types",
        "//layers/arithmetic",
        "//layers/cast",
        "//layers/common",
        "//layers/logic",
        "//layers/math",
        "//layers/reduce",
        "//layers/strided",
    ],
)
