"""Everything that a program would link for a library, so that it can be merged into one file."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _link_inputs_impl(ctx):
    objects, flags = [], []
    for part in ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list():
        flags += part.user_link_flags
        for library in part.libraries:
            objects += library.pic_objects
    ctx.actions.write(ctx.outputs.flags, " ".join({flag: None for flag in flags}) + "\n")
    return DefaultInfo(files = depset(objects), runfiles = ctx.runfiles(objects))

link_inputs = rule(
    implementation = _link_inputs_impl,
    doc = "Gives the library's objects, and writes the flags of its system libraries to `flags`.",
    attrs = {
        "library": attr.label(mandatory = True, providers = [CcInfo]),
        "flags": attr.output(mandatory = True),
    },
)
