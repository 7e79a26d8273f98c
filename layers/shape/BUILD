load("//tools/bazel:rules.bzl", "nninfer_layer")

nninfer_layer(
    name = "shape",
    srcs = glob(["*.c"]) + ["onnx.h"],
    hdrs = [
        "features.h",
        "reshape.h",
    ],
    deps = ["//layers/common"],
)
