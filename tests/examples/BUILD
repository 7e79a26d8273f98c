load("@rules_shell//shell:sh_test.bzl", "sh_test")

sh_test(
    name = "examples_test",
    srcs = ["examples_test.sh"],
    data = [
        "//:README.md",
        "//examples:control_loop",
        "//examples:minimal",
        "//examples:minimal.c",
        "//examples:opencl_interop",
        "//models",
        "//tests/package:support.sh",
    ],
)
