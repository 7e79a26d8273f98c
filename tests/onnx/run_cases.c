/* Runs a folder of ONNX cases with the program's own code, from files to files, so that what it
 * judges is what a user gets. docs/testing.md describes the cases. */
#include "tools/cli/commands.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PORTS = 32 };

/* The files input[_NAME].npy, or expected[_NAME].npy. */
typedef struct {
    binding ports[MAX_PORTS];
    char names[MAX_PORTS][NAME_MAX + 1], paths[MAX_PORTS][PATH_MAX];
    size_t count;
} file_list;

typedef struct {
    file_list inputs, expected, results;
    double tolerance; /* of the norm of the error, or 0 to judge each element */
    char failure[8192];
} trial;

typedef struct {
    nninfer_array array;
    char *file;
    const char *elements;
    size_t count;
} tensor;

static bool fail(trial *state, const char *format, ...) NNINFER_PRINTF(2, 3);
static bool fail(trial *state, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(state->failure, sizeof state->failure, format, arguments);
    va_end(arguments);
    return false;
}

static bool check(trial *state, nninfer_status status) {
    return status == NNINFER_OK || fail(state, "%s", nninfer_error());
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* ---- Reading a case ---- */

static bool read_tensor(trial *state, const char *path, tensor *result) {
    FILE *stream = fopen(path, "rb");
    long size = stream && fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : -1;
    result->file = size > 0 && fseek(stream, 0, SEEK_SET) == 0 ? malloc((size_t)size) : NULL;
    bool whole = result->file && fread(result->file, (size_t)size, 1, stream) == 1;
    if (stream)
        (void)fclose(stream);
    size_t header = 0;
    if (!whole)
        return fail(state, "cannot read %s", path);
    if (!check(state, nninfer_npy_header_size(result->file, (size_t)size, &header)) ||
        !check(state, nninfer_npy_read_header(result->file, (size_t)size, &result->array)))
        return false;
    result->elements = result->file + header;
    result->count = (size_t)nninfer_shape_count(&result->array.shape);
    return result->count * result->array.item_bytes <= (size_t)size - header ||
           fail(state, "%s is cut short", path);
}

/* In a file's name, %2F stands for a slash. */
static void decode_name(const char *text, const char *end, char *name) {
    for (; text < end; name++) {
        bool slash = starts_with(text, "%2F");
        *name = (char)(slash ? '/' : *text);
        text += slash ? strlen("%2F") : 1;
    }
    *name = '\0';
}

static bool list_if_named(trial *state, const char *folder, const char *file, const char *stem,
                          file_list *list) {
    if (!starts_with(file, stem) || !has_extension(file, ".npy"))
        return true;
    size_t i = list->count++;
    if (i == MAX_PORTS || !join(list->paths[i], folder, file))
        return fail(state, "too many files, or too long a path");
    const char *rest = file + strlen(stem);
    decode_name(rest + 1, strrchr(file, '.'), list->names[i]);
    list->ports[i] = (binding){*rest == '_' ? list->names[i] : NULL, list->paths[i]};
    return true;
}

static bool read_tolerance(trial *state, const char *folder) {
    char path[PATH_MAX], line[64];
    FILE *stream = join(path, folder, "tolerance.txt") ? fopen(path, "r") : NULL;
    if (!stream)
        return true;
    state->tolerance = fgets(line, sizeof line, stream) ? strtod(line, NULL) : 0;
    (void)fclose(stream);
    return state->tolerance > 0 || fail(state, "tolerance.txt holds no positive number");
}

static bool read_case(trial *state, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return fail(state, "cannot list it");
    bool good = true;
    for (const struct dirent *entry; good && (entry = readdir(listing));)
        good = list_if_named(state, folder, entry->d_name, "input", &state->inputs) &&
               list_if_named(state, folder, entry->d_name, "expected", &state->expected);
    closedir(listing);
    if (good && (!state->inputs.count || !state->expected.count))
        return fail(state, "it lacks input or expected files");
    return good && read_tolerance(state, folder);
}

/* ---- Running it ---- */

static bool run(trial *state, const char *model, const char *scratch) {
    file_list *results = &state->results;
    for (size_t i = 0; i < state->expected.count; i++, results->count++) {
        (void)snprintf(results->paths[i], PATH_MAX, "%.4000s/%zu.npy", scratch, i);
        results->ports[i] = (binding){state->expected.ports[i].name, results->paths[i]};
    }
    return check(state, execute(&(cli_options){.command = COMMAND_RUN,
                                               .subject = model,
                                               .inputs = state->inputs.ports,
                                               .input_count = state->inputs.count,
                                               .outputs = results->ports,
                                               .output_count = results->count,
                                               .progress = PROGRESS_NONE}));
}

/* ---- Judging it ---- */

/* An element that is not finite must be just the same, and adds nothing to a norm. */
static bool compare_floats(trial *state, const char *name, const float *got, const float *expected,
                           size_t count) {
    double largest = 0, error = 0, norm = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(expected[i])) {
            largest = fmax(largest, fabsf(expected[i]));
            error = hypot(error, (double)got[i] - expected[i]);
            norm = hypot(norm, expected[i]);
        }
    for (size_t i = 0; i < count; i++) {
        double allowed = 1e-4 * (fabsf(expected[i]) + largest) + 1e-6;
        bool right = isfinite(expected[i])
                         ? state->tolerance > 0 || fabs((double)got[i] - expected[i]) <= allowed
                         : got[i] == expected[i] || (isnan(got[i]) && isnan(expected[i]));
        if (!right)
            return fail(state, "element %zu of '%s' is %.9g, not %.9g", i, name, got[i],
                        expected[i]);
    }
    return state->tolerance == 0 || error <= state->tolerance * norm ||
           fail(state, "the relative error of '%s' is %.3g, above %.3g", name, error / norm,
                state->tolerance);
}

static bool same_integers(const tensor *got, const tensor *wanted) {
    nninfer_type type = got->array.kind == NNINFER_NUMBER_UNSIGNED ? NNINFER_UINT64 : NNINFER_INT64;
    for (size_t i = 0; i < wanted->count; i++) {
        int64_t a = 0, b = 0;
        if (nninfer_array_read(&got->array, got->elements, i, 1, type, &a) ||
            nninfer_array_read(&wanted->array, wanted->elements, i, 1, type, &b) || a != b)
            return false;
    }
    return true;
}

static bool compare(trial *state, const char *name, const tensor *got, const tensor *wanted) {
    const nninfer_array *ours = &got->array, *theirs = &wanted->array;
    if (ours->kind != theirs->kind || ours->item_bytes != theirs->item_bytes)
        return fail(state, "'%s' has another type than its file", name);
    if (!nninfer_shape_equal(&ours->shape, &theirs->shape))
        return fail(state, "'%s' has the shape %s, not %s", name,
                    nninfer_shape_text(&ours->shape).text, nninfer_shape_text(&theirs->shape).text);
    size_t count = wanted->count;
    if (ours->kind != NNINFER_NUMBER_FLOAT && ours->kind != NNINFER_NUMBER_BFLOAT)
        return same_integers(got, wanted) ||
               fail(state, "'%s' has other values than its file", name);
    float *reals = malloc((2 * count + 1) * sizeof *reals);
    if (!reals)
        return fail(state, "out of memory");
    bool right =
        check(state, nninfer_array_read(ours, got->elements, 0, count, NNINFER_FLOAT32, reals)) &&
        check(state, nninfer_array_read(theirs, wanted->elements, 0, count, NNINFER_FLOAT32,
                                        reals + count)) &&
        compare_floats(state, name, reals, reals + count, count);
    free(reals);
    return right;
}

static bool judge(trial *state, size_t index) {
    const binding *port = &state->expected.ports[index];
    tensor got = {0}, wanted = {0};
    bool right = read_tensor(state, state->results.paths[index], &got) &&
                 read_tensor(state, port->path, &wanted) &&
                 compare(state, port->name ? port->name : "the output", &got, &wanted);
    free(got.file);
    free(wanted.file);
    return right;
}

static bool run_case(const char *folder, const char *name, const char *model, const char *scratch) {
    trial state = {0};
    bool passed = read_case(&state, folder) && run(&state, model, scratch);
    for (size_t i = 0; i < state.results.count; i++) {
        passed = passed && judge(&state, i);
        unlink(state.results.paths[i]);
    }
    if (!passed)
        printf("FAILED %s: %s\n", name, state.failure);
    (void)fflush(stdout);
    return passed;
}

/* ---- Finding cases ---- */

typedef struct {
    char **prefixes;     /* NULL-terminated */
    const char *scratch; /* a folder for the results */
    size_t passed, failed, left_out;
} tally;

static bool is_chosen(const tally *count, const char *name) {
    for (char **prefix = count->prefixes; *prefix; prefix++)
        if (starts_with(name, *prefix))
            return true;
    return !*count->prefixes;
}

/* A case is a folder that holds model.onnx. */
static void visit(const char *folder, const char *name, tally *count) { // NOLINT(misc-no-recursion)
    char path[PATH_MAX];
    if (join(path, folder, "model.onnx") && access(path, F_OK) == 0) {
        if (!is_chosen(count, name))
            count->left_out++;
        else if (run_case(folder, name, path, count->scratch))
            count->passed++;
        else
            count->failed++;
        return;
    }
    struct dirent **entries = NULL;
    int length = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < length; i++) {
        if (entries[i]->d_name[0] != '.' && join(path, folder, entries[i]->d_name))
            visit(path, entries[i]->d_name, count);
        free(entries[i]);
    }
    free((void *)entries);
}

int main(int argc, char **argv) {
    if (argc < 2 || argv[1][0] == '-') {
        (void)fputs("usage: run_cases FOLDER [PREFIX...]\n"
                    "Runs the cases whose names start with a prefix; by default, all.\n"
                    "NNINFER_DEVICE chooses the device.\n",
                    stderr);
        return 2;
    }
    nninfer_set_up_pocl();
    char scratch[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    if (!join(scratch, temporary ? temporary : "/tmp", "run_cases-XXXXXX") || !mkdtemp(scratch)) {
        perror(scratch);
        return 2;
    }
    tally count = {argv + 2, scratch};
    visit(argv[1], argv[1], &count);
    rmdir(scratch);
    if (count.left_out)
        printf("%zu left out by name\n", count.left_out);
    printf("%zu passed, %zu failed\n", count.passed, count.failed);
    return count.failed || !count.passed;
}
