load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "c_library")

# A release's folder records what that release added to the promises, and never changes.

nninfer_test(
    name = "interface_test",
    srcs = [
        "0.1/declarations.h",
        "0.2/declarations.h",
        "interface_test.c",
    ],
    data = glob(["*/layers.txt"]),
    deps = ["@nninfer_opencl//:lib"],
)

nninfer_test(
    name = "stored_test",
    data = glob([
        "0.1/model/*",
        "0.1/tuning/*",
        "0.2/*.nnb",
        "0.2/*.npy",
        "0.2/*.yaml",
    ]),
    deps = ["//tests/session:fixtures"],
)

# Only the release's own headers are on its path.
c_library(
    name = "plugin_0_1",
    testonly = True,
    srcs = ["0.1/plugin/plugin.c"] + glob(["0.1/plugin/nninfer/*.h"]),
    copts = ["-I" + package_name() + "/0.1/plugin"],
    kernels = glob(["0.1/plugin/*.cl"]),
)

nninfer_test(
    name = "plugin_test",
    cache = False,
    deps = [
        ":plugin_0_1",
        "//tests/onnx:writer",
    ],
)

sh_test(
    name = "flags_test",
    size = "small",
    srcs = ["flags_test.sh"],
    data = glob(["*/flags.txt"]) + [
        "//tests/package:support.sh",
        "//tools:nninfer",
    ],
)
