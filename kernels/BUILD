load("//tools/bazel:rules.bzl", "c_library")

package(default_visibility = ["//visibility:public"])

c_library(
    name = "math",
    kernels = ["math.cl"],
)

c_library(
    name = "products",
    kernels = [
        "cpu_sparse.cl",
        "cpu_stream.cl",
        "cpu_tiles.cl",
        "gpu_gemm.cl",
        "gpu_matvec.cl",
    ],
)

c_library(
    name = "reduce",
    kernels = ["reduce.cl"],
)
