"""Macros for nninfer's C code, its layer plugins, and libraries made from a choice of them."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _here(label):
    return str(Label(label))

COPTS = [
    "-std=c11",
    "-D_XOPEN_SOURCE=700",
    "-fvisibility=hidden",
    "-fno-semantic-interposition",
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wconversion",
    "-Wno-sign-conversion",
    "-Wshadow",
    "-Wstrict-prototypes",
    "-Wmissing-prototypes",
    # Callbacks have fixed signatures, and tables rely on zero defaults.
    "-Wno-unused-parameter",
    "-Wno-missing-field-initializers",
] + select({
    _here("//tools/bazel:warnings_are_errors"): ["-Werror"],
    "//conditions:default": [],
})

def c_library(name, kernels = [], hdrs = [], **kwargs):
    """A C library. Each file dir/NAME.cl in `kernels` is the string NAME_cl in "dir/NAME.cl.h"."""
    embed = _here("//tools/bazel:embed.sh")
    for kernel in kernels:
        native.genrule(
            name = "embed_" + kernel,
            srcs = [kernel],
            outs = [kernel + ".h"],
            cmd = "$(location %s) $< > $@" % embed,
            tools = [embed],
        )
    cc_library(
        name = name,
        hdrs = hdrs + [kernel + ".h" for kernel in kernels],
        copts = COPTS,
        linkstatic = True,
        **kwargs
    )

def nninfer_layer(name, deps = [], visibility = ["//visibility:public"], **kwargs):
    """A family of layer types. Its sources define `NAME_layers`, a NULL-terminated array."""
    c_library(
        name = name,
        deps = deps + [_here("//core:plugin_api")],
        visibility = visibility,
        **kwargs
    )

def nninfer_library(name, layers, **kwargs):
    """libnninfer with exactly these nninfer_layer targets registered."""
    families = [layer.replace(":", "/").split("/")[-1] + "_layers" for layer in layers]
    lines = ['#include "nninfer/layer.h"']
    lines += ["extern const nninfer_layer_type *const %s[];" % family for family in families]
    lines.append("const nninfer_layer_type *const *const nn_linked_families[] = {%s};" %
                 ", ".join(families + ["NULL"]))
    native.genrule(
        name = name + "_registry",
        outs = [name + "_registry.c"],
        cmd = "cat > $@ <<'END'\n%s\nEND" % "\n".join(lines),
    )
    c_library(
        name = name,
        srcs = [name + "_registry.c"],
        deps = layers + [_here("//core")],
        # Only core refers to the table, and core comes later on the link line.
        alwayslink = True,
        **kwargs
    )
