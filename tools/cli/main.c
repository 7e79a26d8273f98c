/* The nninfer program. docs/command-line.md describes it. */
#include "tools/cli/commands.h"

static const char usage[] =
    "Neural-network inference on any OpenCL device.\n"
    "\n"
    "Usage:\n"
    "  nninfer MODEL INPUT... [options]     run the model\n"
    "  nninfer devices                      list the devices and their limits\n"
    "  nninfer layers [TYPE]                list the layer types, or describe one\n"
    "  nninfer explain MODEL [--source]     show the plan, and why it was chosen\n"
    "  nninfer verify MODEL [INPUT...]      compare the device with the C reference\n"
    "  nninfer bench MODEL [--runs N] [--on-device]\n"
    "                                       time whole calls\n"
    "  nninfer tune MODEL [--seconds S]     find and remember the fastest plan\n"
    "  nninfer convert MODEL -o OUT.yaml    write a model as YAML and safetensors\n"
    "\n"
    "MODEL is a .yaml or .onnx file, or widths such as 784-128-10 or 784-128-10:tanh for a\n"
    "network with random weights. INPUT is FILE, or NAME=FILE for each of several inputs: .npy,\n"
    ".csv, or else raw little-endian values. - is standard input.\n"
    "\n";

static const char option_help[] =
    "Options:\n"
    "  -o, --output [NAME=]FILE  write an output as .npy, .csv or raw; may be repeated.\n"
    "                            Without it, each row is printed on a line\n"
    "  --only NAME               keep this output, and drop the others; may be repeated\n"
    "  --top K                   print each row's K best classes and their scores\n"
    "  --device D                auto, cpu, gpu, an index from `devices`, or reference\n"
    "  --strategy S              auto, fused (one dispatch) or layered\n"
    "  --precision P             f32\n"
    "  --progress P              auto, bar, json or none; on standard error\n"
    "  --trace FILE              write a timeline that Perfetto opens\n"
    "  --header H                whether a CSV input starts with a header: auto, yes or no\n"
    "  --decimal-comma           a comma within a CSV number is its decimal mark\n"
    "  --batch N                 rows in a call, for explain, verify, bench and tune\n"
    "  --json                    print a list or report as JSON\n"
    "  -h, --help, -V, --version\n"
    "\n"
    "Environment: NNINFER_DEVICE (the default for --device), NNINFER_CACHE_DIR.\n"
    "Exit status: 0 done; 1 a bad model, input or output, or a failed verify; 2 bad usage;\n"
    "3 no device, or the device failed; 130 interrupted.\n";

static nninfer_status command_help(cli_job *job) {
    printf("%s%s", usage, option_help);
    return NNINFER_OK;
}

static nninfer_status command_version(cli_job *job) {
    printf("nninfer %s\n", nninfer_version());
    return NNINFER_OK;
}

static nninfer_status command_convert(cli_job *job) {
    const cli_options *options = job->options;
    if (options->output_count != 1 || options->outputs[0].name)
        return BAD_USAGE("convert needs one -o OUT.yaml");
    TRY(job_load(job));
    return nninfer_model_save(job->model, options->outputs[0].path);
}

static nninfer_status execute(const cli_options *options) {
    static nninfer_status (*const commands[])(cli_job *) = {
        [COMMAND_RUN] = command_run,       [COMMAND_DEVICES] = command_devices,
        [COMMAND_LAYERS] = command_layers, [COMMAND_EXPLAIN] = command_explain,
        [COMMAND_VERIFY] = command_verify, [COMMAND_BENCH] = command_bench,
        [COMMAND_TUNE] = command_tune,     [COMMAND_CONVERT] = command_convert,
        [COMMAND_HELP] = command_help,     [COMMAND_VERSION] = command_version,
    };
    cli_job job = {.options = options};
    nninfer_status status = progress_open(&job.progress, options);
    if (!status)
        status = commands[options->command](&job);
    job_close(&job);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !status)
        status = fail_on_file("standard output", "write");
    return status;
}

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
