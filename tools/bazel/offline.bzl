"""Stand-ins for the rule sets that Debian's Bazel 4 would download. They forward to the native rules."""

def _forward(*rules):
    return "".join(["def %s(**kwargs):\n    native.%s(**kwargs)\n" % (name, name) for name in rules])

_REPOSITORIES = {
    "rules_cc": {
        "cc/defs.bzl": _forward("cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"),
        "cc/common/native.bzl": "NativeCcInfo = CcInfo\n",
        "cc/common/cc_info.bzl": 'load(":native.bzl", "NativeCcInfo")\nCcInfo = NativeCcInfo\n',
        "cc/common/BUILD": "",
        "cc/BUILD": "",
    },
    "rules_java": {
        "java/defs.bzl": _forward("java_binary", "java_import", "java_library", "java_runtime", "java_toolchain"),
        "java/BUILD": "",
    },
    "rules_shell": {
        "shell/sh_binary.bzl": _forward("sh_binary"),
        "shell/sh_test.bzl": _forward("sh_test"),
        "shell/BUILD": "",
    },
    "remote_coverage_tools": {
        "BUILD": "".join([
            'filegroup(name = "%s", visibility = ["//visibility:public"])\n' % name
            for name in ["coverage_report_generator", "lcov_merger"]
        ]),
    },
}

def _stand_in_impl(ctx):
    for path, text in ctx.attr.files.items():
        ctx.file(path, text, executable = False)

_stand_in = repository_rule(implementation = _stand_in_impl, attrs = {"files": attr.string_dict()})

def nninfer_offline_rules():
    """Lets Bazel 4 build C with no network. A workspace that has the real rule sets must not call this."""
    for name, files in _REPOSITORIES.items():
        _stand_in(name = name, files = files)
