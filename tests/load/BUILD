load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "fixtures",
    testonly = True,
    srcs = ["fixtures.c"],
    hdrs = ["fixtures.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support"],
)

[nninfer_test(
    name = name + "_test",
    deps = [":fixtures"],
) for name in [
    "bad_model",
    "model_file",
    "weights",
]]

nninfer_test(
    name = "save_test",
    data = ["//tests/session:german_numbers"],
    deps = [":fixtures"],
)

nninfer_test(
    name = "memory_test",
    data = ["//tests/onnx:model_with_side_file"],
    deps = [":fixtures"],
)

nninfer_test(
    name = "store_test",
    cache = False,
    deps = [
        ":fixtures",
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)
