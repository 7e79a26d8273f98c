load("//layers:all.bzl", "ALL_LAYERS")
load("//tools/bazel:rules.bzl", "nninfer_library")

nninfer_library(
    name = "nninfer",
    layers = ALL_LAYERS,
    visibility = ["//visibility:public"],
)

exports_files(["docs/onnx.md"])
