load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "targets",
    testonly = True,
    srcs = [
        "exercise.c",
        "exercise.h",
        "targets.c",
    ],
    hdrs = ["targets.h"],
    deps = [
        "//:nninfer",
        "//core/model",
        "//core/codegen",
    ],
)

# Any compiler builds this, so that it keeps up with the library. Only clang can link it.
c_library(
    name = "hooks",
    testonly = True,
    srcs = [
        "hooks.c",
        "mutate.h",
        "mutate_onnx.c",
        "mutate_text.c",
    ],
    deps = [
        ":targets",
        "//core/base",
        "//core/import/onnx:schema",
    ],
    alwayslink = True,
)

cc_binary(
    name = "fuzzer",
    testonly = True,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":hooks"],
)

c_library(
    name = "seeds",
    testonly = True,
    srcs = ["seeds.c"],
    hdrs = ["seeds.h"],
    visibility = ["//tests/layers:__pkg__"],
    deps = [":targets"],
)

nninfer_test(
    name = "seeds_test",
    data = ["//tests/onnx:exported_models"],
    deps = [
        ":seeds",
        ":targets",
        "//core/model",
        "//core/import/onnx:schema",
        "//tests/load:fixtures",
        "//tests/onnx:writer",
    ],
)
