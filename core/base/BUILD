load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "base",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    # Plugins call in here, from libraries that may come later on the link line.
    alwayslink = True,
    visibility = [
        "//core:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core:headers",
        "//core/bytes",
    ],
)
