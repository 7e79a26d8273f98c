/* The nninfer program. docs/command-line.md describes it. */
#include "tools/cli/commands.h"

static int exit_status(nninfer_status status) {
    switch (status) {
    case NNINFER_OK:
        return 0;
    case NNINFER_ERROR_ARGUMENT:
        return 2;
    case NNINFER_ERROR_NO_DEVICE:
    case NNINFER_ERROR_DEVICE:
        return 3;
    default:
        return 1;
    }
}

int main(int argc, char **argv) {
    nninfer_set_up_pocl();
    sink_catch_signals();
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    cli_options options;
    nninfer_status status = options_parse(argc, argv, &options);
    if (!status)
        status = execute(&options);
    options_free(&options);
    if (status) {
        fputs("nninfer: ", stderr);
        put_printable(stderr, nninfer_error(), true);
        fputs(status == NNINFER_ERROR_ARGUMENT ? "\nSee 'nninfer --help'.\n" : "\n", stderr);
    }
    return exit_status(status);
}
