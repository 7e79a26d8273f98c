load("//tools/bazel:rules.bzl", "c_library")

package(default_visibility = ["//visibility:public"])

c_library(
    name = "math",
    kernels = ["math.cl"],
)
