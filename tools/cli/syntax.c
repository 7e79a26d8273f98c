#include "tools/cli/syntax.h"

#include <string.h>

const char program_summary[] = "Neural-network inference on any OpenCL device";

const command_syntax command_table[COMMAND_COUNT] = {
    [COMMAND_RUN] = {"run", "MODEL INPUT...", "run the model"},
    [COMMAND_DEVICES] = {"devices", "", "list the devices and their limits"},
    [COMMAND_DOCTOR] = {"doctor", "", "test the drivers, and say what to install"},
    [COMMAND_LAYERS] = {"layers", "[TYPE]", "list the layer types, or describe one"},
    [COMMAND_INSPECT] = {"inspect", "MODEL", "describe a model, with no device"},
    [COMMAND_EXPLAIN] = {"explain", "MODEL", "show the plan, and why it was chosen"},
    [COMMAND_VERIFY] = {"verify", "MODEL [INPUT...]", "compare the device with the C reference"},
    [COMMAND_BENCH] = {"bench", "MODEL", "time whole calls"},
    [COMMAND_TUNE] = {"tune", "MODEL", "find and remember the fastest plan"},
    [COMMAND_CONVERT] = {"convert", "MODEL -o OUT.yaml", "write a model as YAML and safetensors"},
    [COMMAND_COMPILE] = {"compile", "MODEL -o OUT.nnb",
                         "write a bundle, which starts with no compiling"},
    [COMMAND_EMIT] = {"emit", "MODEL -o NAME.cl", "write a model as a function for your kernels"},
    [COMMAND_HELP] = {"help"},
    [COMMAND_VERSION] = {"version"},
};

enum {
    RUN = 1 << COMMAND_RUN,
    LISTS = 1 << COMMAND_DEVICES | 1 << COMMAND_DOCTOR | 1 << COMMAND_LAYERS,
    EXPLAIN = 1 << COMMAND_EXPLAIN,
    VERIFY = 1 << COMMAND_VERIFY,
    BENCH = 1 << COMMAND_BENCH,
    TUNE = 1 << COMMAND_TUNE,
    CONVERT = 1 << COMMAND_CONVERT,
    INSPECT = 1 << COMMAND_INSPECT,
    COMPILE = 1 << COMMAND_COMPILE,
    EMIT = 1 << COMMAND_EMIT,
    REPORTS = EXPLAIN | VERIFY | BENCH | TUNE,
    /* Those that open a device, read inputs, and load a model at all. */
    OPEN = RUN | REPORTS | COMPILE,
    READ = RUN | VERIFY | COMPILE,
    LOAD = OPEN | CONVERT | INSPECT | EMIT,
    ALL = LOAD | LISTS
};

const flag_syntax flag_table[FLAG_COUNT] = {
    [FLAG_OUTPUT] =
        {"output", "[NAME=]FILE", RUN | CONVERT | COMPILE | EMIT,
         "write an output as .npy, .csv, .tsv or raw (.bin); may be repeated. Without it, "
         "each row is printed on a line",
         .letter = 'o'},
    [FLAG_ONLY] = {"only", "NAME", LOAD, "keep this output, and drop the others; may be repeated"},
    [FLAG_STATE] = {"state", "IN=OUT", LOAD, "feed output OUT to input IN; rows are then steps"},
    [FLAG_JACOBIAN] = {"jacobian", "INPUT", LOAD,
                       "add the output jacobian: the derivative of the output by this input"},
    [FLAG_VJP] =
        {"vjp", "INPUT", LOAD,
         "add the input cotangent, and its product with that derivative as the output vjp"},
    [FLAG_TOP] = {"top", "K", RUN, "print each row's K best classes and their scores"},
    [FLAG_KEEP] = {"keep", "LIST", RUN,
                   "copy these columns of a CSV input into one table with the outputs"},
    [FLAG_DEVICE] = {"device", "D", OPEN,
                     "auto, cpu, gpu, reference, an index from the list of devices, or several to "
                     "share the rows: all, or indices with commas",
                     .words = {"auto", "cpu", "gpu", "all", "reference"}},
    [FLAG_STRATEGY] = {"strategy", "S", OPEN, "auto, fused (one dispatch) or layered",
                       .words = {"auto", "fused", "layered"}},
    [FLAG_PRECISION] = {"precision", "P", OPEN | EMIT,
                        "f32, or the faster and less exact tf32 or f16",
                        .words = {"f32", "tf32", "f16"}},
    [FLAG_THREADS] = {"threads", "N", OPEN, "the most cores that a CPU device uses"},
    [FLAG_WAIT] = {"wait", "W", RUN | BENCH, "fastest, or low-cpu to sleep while a GPU works",
                   .words = {"fastest", "low-cpu"}},
    [FLAG_RESIDENT] = {"resident", NULL, RUN | EXPLAIN | BENCH | COMPILE,
                       "low latency: a kernel stays on the device, and takes a row at a time"},
    [FLAG_NO_COMPILE] = {"no-compile", NULL, RUN | EXPLAIN | BENCH,
                         "fail rather than compile a kernel that the bundle or cache lacks"},
    [FLAG_PROGRESS] = {"progress", "P", LOAD, "auto, bar, json or none; on standard error",
                       .words = {"auto", "bar", "json", "none"}},
    [FLAG_TRACE] = {"trace", "FILE", RUN, "write a timeline that Perfetto opens"},
    [FLAG_FORMAT] =
        {"format", "F", READ,
         "how to read inputs whose names do not say, such as a pipe: csv, npy, pb or raw",
         .words = {"auto", "csv", "npy", "pb", "raw"}},
    [FLAG_RAW_TYPE] =
        {"raw-type", "TYPE", READ,
         "the type of the values in raw inputs, by NumPy's name, such as float64 or uint8",
         .words = {"float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8",
                   "uint16", "uint32", "uint64", "bool", "bfloat16"}},
    [FLAG_COLUMNS] = {"columns", "[NAME=]LIST", READ,
                      "the columns of a CSV input, by their names in its header: a,b,c or a..c"},
    [FLAG_HEADER] = {"header", "H", READ,
                     "whether a CSV input starts with a header: auto, yes or no",
                     .words = {"auto", "yes", "no"}},
    [FLAG_DECIMAL_MARK] = {"decimal-mark", "M", READ,
                           "the decimal mark of a CSV input: auto, point or comma",
                           .words = {"auto", "point", "comma"}},
    [FLAG_JSON] = {"json", NULL, LISTS | REPORTS | INSPECT, "print a list or report as JSON"},
    [FLAG_BATCH] = {"batch", "N", REPORTS | COMPILE,
                    "rows in a call, for explain, verify, bench and tune; compile takes several"},
    [FLAG_LENGTH] = {"length", "N", OPEN | CONVERT | EMIT,
                     "the sizes that the model leaves open, where no .npy input shows them. "
                     "compile takes a range too: 8..128"},
    [FLAG_SOURCE] = {"source", NULL, EXPLAIN, "make explain print each kernel's source"},
    [FLAG_RUNS] = {"runs", "N", BENCH, "the calls that bench times"},
    [FLAG_ON_DEVICE] = {"on-device", NULL, BENCH, "make bench keep the data on the device"},
    [FLAG_KERNELS] = {"kernels", NULL, BENCH, "make bench also time each kernel"},
    [FLAG_SECONDS] = {"seconds", "S", TUNE, "how long tune searches"},
    [FLAG_HELP] = {"help", NULL, ALL, "list the commands and options", .letter = 'h'},
    [FLAG_VERSION] = {"version", NULL, ALL, "print the version", .letter = 'V'},
};

const definition operand_table[] = {
    {"MODEL", "a .yaml, .onnx or .nnb file, or widths such as 784-128-10 or 784-128-10:tanh for a "
              "network with random weights"},
    {"INPUT", "FILE, or NAME=FILE for each of several inputs: .npy, .csv, .pb (an ONNX "
              "TensorProto), or else raw little-endian values. - is standard input"},
    {0},
};

const definition environment_table[] = {
    {"NNINFER_DEVICE", "the default for --device"},
    {"NNINFER_DISABLE_REWRITES", "rewrites to leave out, with commas between, or all"},
    {"NNINFER_CACHE_DIR", "where built kernels and tuning results are kept"},
    {"NNINFER_EDIT_PTX", "0 leaves the binaries of NVIDIA's driver as they are"},
    {0},
};

const definition exit_status_table[] = {
    {"0", "done"},          {"1", "a bad model, input or output, or a failed verify"},
    {"2", "bad usage"},     {"3", "no device, or the device failed"},
    {"130", "interrupted"}, {0},
};

enum { LINE_WIDTH = 96, TERM_BYTES = 64 };

/* The meaning starts at the column `indent`, and wraps there. */
static void print_entry(FILE *stream, int indent, const char *term, const char *meaning) {
    int column = fprintf(stream, "  %-*s", indent - 3, term);
    while (*meaning) {
        int length = (int)strcspn(meaning, " ");
        if (column + 1 + length > LINE_WIDTH)
            column = fprintf(stream, "\n%*s", indent - 1, "") - 1;
        column += fprintf(stream, " %.*s", length, meaning);
        meaning += length + (meaning[length] == ' ');
    }
    fputc('\n', stream);
}

static void print_definitions(FILE *stream, const char *title, int indent, const definition *list) {
    fprintf(stream, "\n%s:\n", title);
    for (; list->term; list++)
        print_entry(stream, indent, list->term, list->meaning);
}

void print_help(FILE *stream) {
    char term[TERM_BYTES];
    fprintf(stream, "%s.\n\nUsage:\n", program_summary);
    for (command_kind i = 0; i < COMMAND_HELP; i++) {
        const command_syntax *command = &command_table[i];
        snprintf(term, sizeof term, "nninfer %s%s%s", i ? command->name : "", i ? " " : "",
                 command->operands);
        print_entry(stream, 38, term, command->help);
    }
    print_definitions(stream, "Operands", 9, operand_table);
    fputs("\nOptions:\n", stream);
    for (const flag_syntax *each = flag_table; each < flag_table + FLAG_COUNT; each++) {
        const char letter[] = {'-', each->letter, ',', ' ', '\0'};
        snprintf(term, sizeof term, "%s--%s %s", each->letter ? letter : "", each->name,
                 each->value ? each->value : "");
        print_entry(stream, 28, term, each->help);
    }
    print_definitions(stream, "Environment", 28, environment_table);
    print_definitions(stream, "Exit status", 7, exit_status_table);
}
