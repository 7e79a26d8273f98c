#include "tools/cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const command_names[] = {"run",    "devices", "layers", "explain",
                                            "verify", "bench",   "tune",   "convert",
                                            "help",   "version", NULL};

enum {
    RUN = 1 << COMMAND_RUN,
    LISTS = 1 << COMMAND_DEVICES | 1 << COMMAND_LAYERS,
    EXPLAIN = 1 << COMMAND_EXPLAIN,
    VERIFY = 1 << COMMAND_VERIFY,
    BENCH = 1 << COMMAND_BENCH,
    TUNE = 1 << COMMAND_TUNE,
    CONVERT = 1 << COMMAND_CONVERT,
    REPORTS = EXPLAIN | VERIFY | BENCH | TUNE
};

typedef enum {
    OUTPUT,
    ONLY,
    TOP,
    DEVICE,
    STRATEGY,
    PRECISION,
    PROGRESS,
    TRACE,
    HEADER,
    DECIMAL_COMMA,
    JSON,
    BATCH,
    SOURCE,
    RUNS,
    ON_DEVICE,
    SECONDS,
    HELP,
    VERSION,
    FLAG_COUNT
} flag;

static const struct {
    const char *name;
    bool takes_value;
    unsigned commands;
} flags[FLAG_COUNT] = {
    [OUTPUT] = {"output", true, RUN | CONVERT},
    [ONLY] = {"only", true, RUN | REPORTS | CONVERT},
    [TOP] = {"top", true, RUN},
    [DEVICE] = {"device", true, RUN | REPORTS},
    [STRATEGY] = {"strategy", true, RUN | REPORTS},
    [PRECISION] = {"precision", true, RUN | REPORTS},
    [PROGRESS] = {"progress", true, RUN | REPORTS | CONVERT},
    [TRACE] = {"trace", true, RUN},
    [HEADER] = {"header", true, RUN | VERIFY},
    [DECIMAL_COMMA] = {"decimal-comma", false, RUN | VERIFY},
    [JSON] = {"json", false, LISTS | REPORTS},
    [BATCH] = {"batch", true, REPORTS},
    [SOURCE] = {"source", false, EXPLAIN},
    [RUNS] = {"runs", true, BENCH},
    [ON_DEVICE] = {"on-device", false, BENCH},
    [SECONDS] = {"seconds", true, TUNE},
    [HELP] = {"help"},
    [VERSION] = {"version"},
};

/* What getopt_long returns for flag 0, beyond any letter. */
enum { FIRST_CODE = 256 };

static int index_of(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (!strcmp(names[i], name))
            return i;
    return -1;
}

static nninfer_status parse_choice(flag which, const char *text, const char *first,
                                   const char *second, const char *third, const char *fourth,
                                   int *choice) {
    *choice = index_of((const char *const[]){first, second, third, fourth, NULL}, text);
    if (*choice >= 0)
        return NNINFER_OK;
    return BAD_USAGE("--%s takes %s, %s%s%s or %s, not '%s'", flags[which].name, first, second,
                     fourth ? ", " : "", fourth ? third : "", fourth ? fourth : third, text);
}

static nninfer_status parse_count(flag which, const char *text, size_t *count) {
    char *end = NULL;
    long long value = strtoll(text, &end, 10);
    if (*end || value < 1 || value > INT_MAX)
        return BAD_USAGE("--%s takes a whole number from 1 to %d, not '%s'", flags[which].name,
                         INT_MAX, text);
    *count = (size_t)value;
    return NNINFER_OK;
}

static nninfer_status parse_seconds(const char *text, double *seconds) {
    char *end = NULL;
    *seconds = strtod(text, &end);
    if (*end || !(*seconds > 0 && *seconds <= 1e6))
        return BAD_USAGE("--seconds takes a positive number, not '%s'", text);
    return NNINFER_OK;
}

/* True if the first `length` characters of `path` name something that exists. */
static bool exists(const char *path, ptrdiff_t length) {
    char start[PATH_MAX];
    snprintf(start, sizeof start, "%.*s", (int)length, path);
    return access(start, F_OK) == 0;
}

/* Paths may hold '=' and names may hold '/', so what exists on disk decides. */
static binding parse_binding(char *text) {
    char *equals = strchr(text, '=');
    if (!equals || equals == text || access(text, F_OK) == 0)
        return (binding){.path = text};
    const char *slash = strrchr(text, '/');
    if (slash && exists(text, slash - text))
        return (binding){.path = text};
    *equals = '\0';
    return (binding){.name = text, .path = equals + 1};
}

static nninfer_status apply(cli_options *options, flag which, char *value) {
    nninfer_status status = NNINFER_OK;
    int choice = 0;
    switch (which) {
    case OUTPUT:
        options->outputs[options->output_count++] = parse_binding(value);
        break;
    case ONLY:
        options->only[options->only_count++] = value;
        break;
    case TOP:
        return parse_count(which, value, &options->top);
    case BATCH:
        return parse_count(which, value, &options->batch);
    case RUNS:
        return parse_count(which, value, &options->runs);
    case SECONDS:
        return parse_seconds(value, &options->seconds);
    case DEVICE:
        if (strchr(value, ',') || !strcmp(value, "all"))
            return BAD_USAGE("--device %s: this version runs on one device at a time", value);
        options->device = value;
        break;
    case STRATEGY:
        status = parse_choice(which, value, "auto", "fused", "layered", NULL, &choice);
        options->strategy = (nninfer_strategy)choice;
        break;
    case PRECISION:
        status = parse_choice(which, value, "f32", "tf32", "f16", NULL, &choice);
        return choice > 0 ? BAD_USAGE("--precision %s: this version computes in f32 only", value)
                          : status;
    case PROGRESS:
        status = parse_choice(which, value, "auto", "bar", "json", "none", &choice);
        options->progress = (progress_style)choice;
        break;
    case HEADER:
        status = parse_choice(which, value, "auto", "yes", "no", NULL, &choice);
        options->header = (header_rule)choice;
        break;
    case TRACE:
        options->trace = value;
        break;
    default:
        break;
    }
    return status;
}

static nninfer_status refuse(int code, const char *word) {
    if (code == ':')
        return BAD_USAGE("%s needs a value", word);
    if (optopt >= FIRST_CODE)
        return BAD_USAGE("--%s takes no value", flags[optopt - FIRST_CODE].name);
    return optopt ? BAD_USAGE("unknown option -%c", optopt) : BAD_USAGE("unknown option %s", word);
}

/* Leaves the operands in `words`. */
static nninfer_status parse_flags(int argc, char **argv, cli_options *options, bool *given,
                                  char **words, size_t *word_count) {
    struct option table[FLAG_COUNT + 1] = {0};
    for (int i = 0; i < FLAG_COUNT; i++)
        table[i] = (struct option){flags[i].name, flags[i].takes_value, NULL, FIRST_CODE + i};
    for (int code = 0; (code = getopt_long(argc, argv, "-:o:hV", table, NULL)) != -1;) {
        if (code == 1) {
            words[(*word_count)++] = optarg;
            continue;
        }
        if (code == '?' || code == ':')
            return refuse(code, argv[optind - 1]);
        flag which = code == 'o'   ? OUTPUT
                     : code == 'h' ? HELP
                     : code == 'V' ? VERSION
                                   : (flag)(code - FIRST_CODE);
        given[which] = true;
        TRY(apply(options, which, optarg));
    }
    while (optind < argc)
        words[(*word_count)++] = argv[optind++];
    options->json = given[JSON];
    options->source = given[SOURCE];
    options->on_device = given[ON_DEVICE];
    options->decimal_comma = given[DECIMAL_COMMA];
    return NNINFER_OK;
}

static nninfer_status parse_operands(char **words, size_t count, cli_options *options) {
    if (count == 0)
        return BAD_USAGE("usage: nninfer MODEL INPUT... [options]");
    int named = index_of(command_names, words[0]);
    if (named < 0 && !strpbrk(words[0], "./0123456789"))
        return BAD_USAGE("'%s' is neither a command nor a model file", words[0]);
    options->command = named < 0 ? COMMAND_RUN : (command_kind)named;
    if (options->command >= COMMAND_HELP)
        return NNINFER_OK;
    unsigned command = 1U << options->command;
    size_t next = named >= 0;
    if (options->command != COMMAND_DEVICES && next < count)
        options->subject = words[next++];
    if (!options->subject && !(command & LISTS))
        return BAD_USAGE("%s needs a MODEL", command_names[options->command]);
    if (next < count && !(command & (RUN | VERIFY)))
        return BAD_USAGE("%s does not take '%s'", command_names[options->command], words[next]);
    if (next == count && command == RUN)
        return BAD_USAGE("give an INPUT after the model: a file, or - for standard input");
    while (next < count)
        options->inputs[options->input_count++] = parse_binding(words[next++]);
    return NNINFER_OK;
}

static nninfer_status parse(int argc, char **argv, cli_options *options, char **words) {
    bool given[FLAG_COUNT] = {0};
    size_t count = 0;
    TRY(parse_flags(argc, argv, options, given, words, &count));
    if (given[HELP] || given[VERSION]) {
        options->command = given[HELP] ? COMMAND_HELP : COMMAND_VERSION;
        return NNINFER_OK;
    }
    TRY(parse_operands(words, count, options));
    for (int i = 0; i < FLAG_COUNT; i++)
        if (given[i] && !(flags[i].commands & 1U << options->command))
            return BAD_USAGE("--%s does not apply to %s", flags[i].name,
                             options->command ? command_names[options->command]
                                              : "running a model");
    return NNINFER_OK;
}

nninfer_status options_parse(int argc, char **argv, cli_options *options) {
    size_t room = (size_t)argc + 1;
    *options = (cli_options){.inputs = calloc(room, sizeof(binding)),
                             .outputs = calloc(room, sizeof(binding)),
                             .only = calloc(room, sizeof(const char *))};
    char **words = calloc(room, sizeof *words);
    nninfer_status status = words && options->inputs && options->outputs && options->only
                                ? parse(argc, argv, options, words)
                                : OUT_OF_MEMORY();
    free(words);
    return status;
}

void options_free(cli_options *options) {
    free(options->inputs);
    free(options->outputs);
    free(options->only);
}
