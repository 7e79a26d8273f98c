load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tests/support:defs.bzl", "nninfer_test")

# A release's folder records what that release promised, and never changes.

nninfer_test(
    name = "interface_test",
    srcs = [
        "0.1/declarations.h",
        "interface_test.c",
    ],
    data = ["0.1/layers.txt"],
    deps = ["@nninfer_opencl//:lib"],
)

nninfer_test(
    name = "stored_test",
    data = glob([
        "0.1/model/*",
        "0.1/tuning/*",
    ]),
    deps = ["//tests/session:fixtures"],
)

sh_test(
    name = "flags_test",
    size = "small",
    srcs = ["flags_test.sh"],
    data = [
        "0.1/flags.txt",
        "//tests/package:support.sh",
        "//tools:nninfer",
    ],
)
