load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "ir",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    # Plugins call in here, from libraries that may come later on the link line.
    alwayslink = True,
    visibility = [
        "//core/plan:__pkg__",
        "//core/import/weights:__pkg__",
        "//core/passes:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/base",
        "@nninfer_xxhash//:lib",
    ],
)
