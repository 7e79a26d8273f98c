load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "streams",
    testonly = True,
    srcs = ["streams.c"],
    hdrs = ["streams.h"],
    deps = [
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "state_test",
    deps = [":streams"],
)

nninfer_test(
    name = "steps_test",
    deps = [
        ":streams",
        "//tests/faults:layer",
    ],
)
