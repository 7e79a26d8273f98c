load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "codegen",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    kernels = glob(["*.cl"]),
    visibility = [
        "//core/compile:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/plan",
    ],
    # Plugins call in here, from libraries that may come later on the link line.
    alwayslink = True,
)
