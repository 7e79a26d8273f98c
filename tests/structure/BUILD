load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tools/package:link_inputs.bzl", "link_inputs")

link_inputs(
    name = "program_objects",
    flags = "program_libraries.txt",
    library = "//tools/cli",
)

OBJECTS = [
    ":program_objects",
    "//tools/package:objects",
]

sh_test(
    name = "circles_test",
    size = "small",
    srcs = ["circles_test.sh"],
    args = ["$(rootpaths %s)" % objects for objects in OBJECTS],
    data = OBJECTS + ["circles.sh"],
    tags = ["no_sanitizer"],
)

sh_test(
    name = "boundaries_test",
    size = "small",
    srcs = ["boundaries_test.sh"],
    data = ["//tools:dev.d/boundaries.sh"],
    tags = ["no_sanitizer"],
)
