load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "plan",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    kernels = glob(["*.cl"]),
    # Plugins call in here, from libraries that may come later on the link line.
    alwayslink = True,
    visibility = [
        "//core/codegen:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/ir",
        "//core/target",
        "@nninfer_jansson//:lib",
    ],
)
