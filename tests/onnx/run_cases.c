/* Runs a folder of ONNX cases through the public API. See "Checking models" in docs/onnx.md. */
#include "nninfer/npy.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PORTS = 32 };

/* The contents of input[_NAME].npy or expected[_NAME].npy. */
typedef struct {
    char *name; /* NULL for a model's only port */
    char *file;
    const char *elements;
    nninfer_array array;
    size_t count;
} tensor;

typedef struct {
    tensor inputs[MAX_PORTS], expected[MAX_PORTS];
    size_t input_count, expected_count;
    nninfer_model *model;
    nninfer_session *session;
    nninfer_input given[MAX_PORTS];
    nninfer_output results[MAX_PORTS];
    size_t rows;
    bool row_axis; /* the data has an axis that counts rows */
    char failure[8192];
} trial;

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

static bool read_if_named(trial *state, const char *folder, const char *file, const char *stem,
                          tensor *list, size_t *count) {
    char path[PATH_MAX];
    const char *extension = strrchr(file, '.');
    if (!starts_with(file, stem) || !extension || strcmp(extension, ".npy") != 0)
        return true;
    if (*count == MAX_PORTS || !join(path, folder, file))
        return fail(state, "too many files, or too long a path");
    const char *rest = file + strlen(stem);
    tensor *next = &list[(*count)++];
    if (*rest == '_' && !(next->name = strndup(rest + 1, (size_t)(extension - rest - 1))))
        return fail(state, "out of memory");
    return read_tensor(state, path, next);
}

static bool read_case(trial *state, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return fail(state, "cannot list it");
    bool good = true;
    for (const struct dirent *entry; good && (entry = readdir(listing));)
        good = read_if_named(state, folder, entry->d_name, "input", state->inputs,
                             &state->input_count) &&
               read_if_named(state, folder, entry->d_name, "expected", state->expected,
                             &state->expected_count);
    closedir(listing);
    return good && ((state->input_count && state->expected_count) ||
                    fail(state, "it lacks input or expected files"));
}

/* ---- Running it ---- */

static bool load(trial *state, const char *path) {
    nninfer_shape_hint hints[MAX_PORTS];
    const char *outputs[MAX_PORTS];
    for (size_t i = 0; i < state->input_count; i++)
        hints[i] = (nninfer_shape_hint){state->inputs[i].name, state->inputs[i].array.shape};
    nninfer_model_options options = {.size = sizeof options,
                                     .outputs = outputs,
                                     .shape_hints = hints,
                                     .shape_hint_count = state->input_count,
                                     .keep_sizes_open = true};
    for (size_t i = 0; i < state->expected_count; i++)
        if (state->expected[i].name)
            outputs[options.output_count++] = state->expected[i].name;
    if (!check(state, nninfer_model_load(path, &options, &state->model)))
        return false;
    if (nninfer_model_input_count(state->model) != state->input_count ||
        nninfer_model_output_count(state->model) != state->expected_count)
        return fail(state, "the model has not as many ports as the case has files");
    return check(state, nninfer_open_model(state->model, NULL, &state->session));
}

static bool same_shape(const nninfer_shape *data, const nninfer_port *port, bool row_axis,
                       size_t rows) {
    return data->rank == port->shape.rank + row_axis &&
           (!row_axis || data->dims[0] == (int64_t)rows) &&
           !memcmp(data->dims + row_axis, port->shape.dims,
                   (size_t)port->shape.rank * sizeof *data->dims);
}

/* NULL if the case has no file for the port. */
static const tensor *data_for(const trial *state, const nninfer_port *port) {
    for (const tensor *data = state->inputs; data < state->inputs + state->input_count; data++)
        if (!data->name || !strcmp(data->name, port->name))
            return data;
    return NULL;
}

static bool reshape(trial *state) {
    nninfer_shape shapes[MAX_PORTS];
    for (size_t i = 0; i < state->input_count; i++) {
        const nninfer_port *port = nninfer_model_input(state->model, i);
        const tensor *data = data_for(state, port);
        if (!data)
            return fail(state, "no file for the input '%s'", port->name);
        shapes[i] = port->shape;
        int extra = data->array.shape.rank - port->shape.rank;
        for (int axis = 0; axis < port->shape.rank && extra >= 0; axis++)
            if (port->shape.dims[axis] == NNINFER_OPEN_SIZE)
                shapes[i].dims[axis] = data->array.shape.dims[axis + extra];
    }
    return check(state, nninfer_reshape(state->session, shapes, state->input_count));
}

static bool bind_input(trial *state, size_t index) {
    const nninfer_port *port = nninfer_session_input(state->session, index);
    const tensor *data = data_for(state, port);
    if (index == 0) {
        state->rows = data->count / port->elements;
        state->row_axis = data->array.shape.rank > port->shape.rank;
    }
    if (!same_shape(&data->array.shape, port, port->batch_axis, state->rows) &&
        !same_shape(&data->array.shape, port, true, state->rows))
        return fail(state, "the input '%s' has another shape than its file", port->name);
    size_t bytes = data->count * nninfer_type_size(port->type);
    void *memory = malloc(bytes + 1);
    state->given[index] = (nninfer_input){port->type, memory, bytes};
    return memory ? check(state, nninfer_array_read(&data->array, data->elements, 0, data->count,
                                                    port->type, memory))
                  : fail(state, "out of memory");
}

static bool run(trial *state) {
    for (size_t i = 0; i < state->input_count; i++)
        if (!bind_input(state, i))
            return false;
    for (size_t i = 0; i < state->expected_count; i++) {
        const nninfer_port *port = nninfer_session_output(state->session, i);
        size_t bytes = state->rows * port->elements * nninfer_type_size(port->type);
        state->results[i] = (nninfer_output){port->type, malloc(bytes + 1), bytes};
        if (!state->results[i].data)
            return fail(state, "out of memory");
        memset(state->results[i].data, 0xA5, bytes);
    }
    return check(state, nninfer_run_tensors(state->session, state->given, state->input_count,
                                            state->results, state->expected_count, state->rows));
}

/* ---- Judging it ---- */

static bool compare_floats(trial *state, const char *name, const float *got, const float *expected,
                           size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = isfinite(expected[i]) ? fmax(largest, fabsf(expected[i])) : largest;
    for (size_t i = 0; i < count; i++) {
        double allowed = 1e-4 * (fabsf(expected[i]) + largest) + 1e-6;
        bool right = isfinite(expected[i])
                         ? fabs((double)got[i] - expected[i]) <= allowed
                         : got[i] == expected[i] || (isnan(got[i]) && isnan(expected[i]));
        if (!right)
            return fail(state, "element %zu of '%s' is %.9g, not %.9g", i, name, got[i],
                        expected[i]);
    }
    return true;
}

static bool compare(trial *state, size_t index) {
    const nninfer_port *port = nninfer_session_output(state->session, index);
    const tensor *wanted = &state->expected[index];
    const void *got = state->results[index].data;
    nninfer_array ours = nninfer_array_of(port->type, &port->shape);
    bool row_axis = port->batch_axis || (!port->constant && state->row_axis && state->rows > 1);
    if (ours.kind != wanted->array.kind || ours.item_bytes != wanted->array.item_bytes)
        return fail(state, "'%s' is %s, unlike its file", port->name,
                    nninfer_type_name(port->type));
    if (!same_shape(&wanted->array.shape, port, row_axis, state->rows))
        return fail(state, "the output '%s' has another shape than its file", port->name);
    void *expected = malloc(wanted->count * ours.item_bytes + 1);
    if (!expected)
        return fail(state, "out of memory");
    bool right = check(state, nninfer_array_read(&wanted->array, wanted->elements, 0, wanted->count,
                                                 port->type, expected));
    if (right && port->type == NNINFER_FLOAT32)
        right = compare_floats(state, port->name, got, expected, wanted->count);
    else if (right && memcmp(got, expected, wanted->count * ours.item_bytes) != 0)
        right = fail(state, "'%s' has other values than its file", port->name);
    free(expected);
    return right;
}

static bool run_case(const char *folder, const char *name, const char *model) {
    trial state = {0};
    bool passed =
        read_case(&state, folder) && load(&state, model) && reshape(&state) && run(&state);
    for (size_t i = 0; passed && i < state.expected_count; i++)
        passed = compare(&state, i);
    if (!passed)
        printf("FAILED %s: %s\n", name, state.failure);
    (void)fflush(stdout);
    nninfer_close(state.session);
    nninfer_model_release(state.model);
    for (size_t i = 0; i < MAX_PORTS; i++) {
        free(state.inputs[i].name);
        free(state.inputs[i].file);
        free(state.expected[i].name);
        free(state.expected[i].file);
        free((void *)state.given[i].data);
        free(state.results[i].data);
    }
    return passed;
}

/* ---- Finding cases ---- */

typedef struct {
    char **prefixes; /* NULL-terminated */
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
        else if (run_case(folder, name, path))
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
    tally count = {.prefixes = argv + 2};
    visit(argv[1], argv[1], &count);
    if (count.left_out)
        printf("%zu left out by name\n", count.left_out);
    printf("%zu passed, %zu failed\n", count.passed, count.failed);
    return count.failed || !count.passed;
}
