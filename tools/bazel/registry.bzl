"""Generates the tables of the families that a library holds, by following their `deps`."""

load("//layers:all.bzl", "ALL_LAYERS")

FAMILY_TAG = "nninfer_family"

_Families = provider(fields = {"labels": "The families among a target and its dependencies."})

def _find_families(target, ctx):
    own = [target.label] if FAMILY_TAG in ctx.rule.attr.tags else []
    below = [dep[_Families].labels for dep in getattr(ctx.rule.attr, "deps", []) if _Families in dep]
    return [_Families(labels = depset(own, transitive = below, order = "postorder"))]

_families = aspect(_find_families, attr_aspects = ["deps"])

def _array(label):
    return label.name.replace("-", "_") + "_layers"

def _check_names(labels):
    """The linker would take one of two arrays with the same name, and say nothing."""
    owners = {}
    for label in labels:
        if owners.setdefault(_array(label), label) != label:
            fail("%s and %s both define %s; rename yours" % (owners[_array(label)], label, _array(label)))

def _table(name, labels):
    arrays = [_array(label) for label in labels]
    return ["extern const nninfer_layer_type *const %s[];" % array for array in arrays] + [
        "const nninfer_layer_type *const *const %s[] = {%s};" % (name, ", ".join(arrays + ["NULL"])),
    ]

def _registry(ctx):
    found = depset(transitive = [layer[_Families].labels for layer in ctx.attr.layers], order = "postorder").to_list()
    _check_names(found)
    builtin = [Label(layer) for layer in ALL_LAYERS]
    lines = ['#include "nninfer/layer.h"']
    lines += _table("nn_builtin_families", [label for label in builtin if label in found])
    lines += _table("nn_plugin_families", [label for label in found if label not in builtin])
    ctx.actions.write(ctx.outputs.out, "\n".join(lines) + "\n")

registry = rule(
    _registry,
    attrs = {"layers": attr.label_list(aspects = [_families]), "out": attr.output()},
)
