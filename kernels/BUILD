load("//tools/bazel:rules.bzl", "c_library")

package(default_visibility = ["//visibility:public"])

c_library(
    name = "math",
    kernels = ["math.cl"],
)

# The same as <nninfer/math.cl.h>, the name under which it is installed.
genrule(
    name = "public_math",
    srcs = ["math.cl.h"],
    outs = ["include/nninfer/math.cl.h"],
    cmd = "cp $< $@",
)

c_library(
    name = "for_plugins",
    hdrs = [":public_math"],
    includes = ["include"],
)

c_library(
    name = "reduce",
    kernels = ["reduce.cl"],
)
