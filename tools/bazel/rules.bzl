"""Macros for nninfer's C code, its layer plugins, and libraries made from a choice of them."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//layers:all.bzl", "ALL_LAYERS")

def here(label):
    """A label of this repository, in a form that is right in any other."""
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
    here("//tools/bazel:warnings_are_errors"): ["-Werror"],
    "//conditions:default": [],
})

def c_library(name, kernels = [], hdrs = [], copts = [], **kwargs):
    """A C library. Each file dir/NAME.cl in `kernels` is the string NAME_cl in "dir/NAME.cl.h"."""
    embed = here("//tools/bazel:embed.sh")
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
        copts = COPTS + copts,
        linkstatic = True,
        **kwargs
    )

def _generated_folder():
    repository = native.repository_name().lstrip("@")
    parts = ["$(GENDIR)", repository and "external/" + repository, native.package_name()]
    return "/".join([part for part in parts if part])

def _family_of(layer):
    """The array that the target `layer` defines."""
    return str(layer).replace(":", "/").split("/")[-1].replace("-", "_") + "_layers"

def nninfer_layer(name, deps = [], copts = [], visibility = ["//visibility:public"], **kwargs):
    """A family of layer types. Its sources define `NAME_layers`, a NULL-terminated array.

    Each file K.cl in `kernels` is the string K_cl in "K.cl.h". Other arguments are cc_library's.
    """
    c_library(
        name = name,
        copts = ["-iquote", _generated_folder()] + copts,
        deps = deps + [here("//core:plugin_api"), here("//kernels:for_plugins")],
        visibility = visibility,
        **kwargs
    )

def _is_builtin(layer):
    return "//" + str(layer).split("//")[-1].split(":")[0] in ALL_LAYERS

def _table(name, layers):
    families = [_family_of(layer) for layer in layers]
    return ["extern const nninfer_layer_type *const %s[];" % family for family in families] + [
        "const nninfer_layer_type *const *const %s[] = {%s};" % (name, ", ".join(families + ["NULL"])),
    ]

def nninfer_library(name, layers, **kwargs):
    """libnninfer with exactly these nninfer_layer targets registered."""
    lines = ['#include "nninfer/layer.h"']
    lines += _table("nn_builtin_families", [layer for layer in layers if _is_builtin(layer)])
    lines += _table("nn_plugin_families", [layer for layer in layers if not _is_builtin(layer)])
    native.genrule(
        name = name + "_registry",
        outs = [name + "_registry.c"],
        cmd = "cat > $@ <<'END'\n%s\nEND" % "\n".join(lines),
    )
    c_library(
        name = name,
        srcs = [name + "_registry.c"],
        deps = layers + [here("//core")],
        # Only core refers to the tables, and core comes later on the link line.
        alwayslink = True,
        **kwargs
    )

def nninfer_program(name, layers, **kwargs):
    """The nninfer program with exactly these nninfer_layer targets registered."""
    nninfer_library(name = name + "_library", layers = layers)
    cc_binary(name = name, deps = [here("//tools/cli"), name + "_library"], **kwargs)
