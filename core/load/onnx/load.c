/* Loading an ONNX model: deciding what a row is, and importing the graph for one.
 *
 * The graph is imported with a batch size of 1, so that all shape arithmetic is constant. Where the
 * file allows other batch sizes, two trial imports must first show that rows are independent.
 * If they are not, the whole tensor is one row. */
#include "core/load/onnx/load.h"

#include "core/base/error.h"
#include "core/load/onnx/pass.h"
#include "core/load/onnx/rows.h"
#include "core/load/onnx/sizes.h"

#include <string.h>

typedef struct {
    const nninfer_model_options *options;
    nn_onnx_source source;
    nn_onnx_sizes sizes;
    nn_onnx_pass pass;
    bool by_rows;          /* the batch axes were proved to count independent rows */
    bool *batched_outputs; /* if so, which outputs have one */
} loader;

/* ---- Trials ---- */

static nninfer_status try_import(loader *state, nninfer_graph *graph, int64_t rows) {
    nn_onnx_pass pass;
    NN_TRY(nn_graph_init(graph, "", state->options->layer_types));
    NN_TRY(nn_onnx_sizes_choose(&state->sizes, rows));
    NN_TRY(nn_onnx_pass_fork(&pass, &state->pass, graph));
    NN_TRY(nn_onnx_pass_finish(&pass, state->sizes.shapes));
    if (pass.problems.count)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the node '%s' works for some numbers of rows only",
                       nn_onnx_problems_first_place(&pass.problems));
    return NNINFER_OK;
}

/* A prime, which no other size divides. A large one also shows up arithmetic such as rows / 64,
 * but constants that repeat for each row must stay small. */
static int64_t probe_rows(const nninfer_graph *one) {
    static const int64_t primes[] = {1021, 67, 7};
    int64_t largest = 1;
    for (size_t i = 0; i < one->value_count; i++)
        if (!one->values[i]->base.data)
            largest = nninfer_max(largest, one->values[i]->base.count);
    for (size_t i = 0; i < sizeof primes / sizeof *primes; i++)
        if (largest * primes[i] <= 1 << 20)
            return primes[i];
    return 3;
}

static nninfer_status compare_imports(loader *state, nninfer_graph *one, nninfer_graph *many) {
    const char *obstacle = nn_onnx_batch_obstacle(&state->sizes);
    if (obstacle)
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s", obstacle);
    NN_TRY(try_import(state, one, 1));
    int64_t rows = state->sizes.fixed_batch ? state->sizes.fixed_batch : probe_rows(one);
    NN_TRY(try_import(state, many, rows));
    NN_TRY(nn_onnx_prove_rows(one, many, rows));
    for (size_t i = 0; i < one->output_count; i++)
        state->batched_outputs[i] = one->outputs[i].info.elements != many->outputs[i].info.elements;
    return NNINFER_OK;
}

/* Sets `by_rows`, or else says why not. */
static nninfer_status try_rows(loader *state, const char **why_not) {
    nninfer_graph *graph = state->pass.graph, one = {0}, many = {0};
    state->batched_outputs = nn_graph_alloc(graph, state->source.output_count, sizeof(bool));
    NN_TRY(graph->status);
    nninfer_status status = compare_imports(state, &one, &many);
    nn_graph_free(&one);
    nn_graph_free(&many);
    state->by_rows = status == NNINFER_OK;
    if (status != NNINFER_ERROR_MODEL)
        return status;
    *why_not = nn_graph_string(graph, nninfer_error());
    return graph->status;
}

/* ---- The graph ---- */

static void set_batch_axis(nn_port *port, bool batched) {
    nninfer_shape *shape = &port->info.shape;
    port->info.batch_axis = batched;
    if (!batched)
        return;
    shape->rank--;
    memmove(shape->dims, shape->dims + 1, (size_t)shape->rank * sizeof *shape->dims);
    shape->dims[shape->rank] = 0;
}

static bool starts_with_one(const nn_port *port) {
    return port->info.shape.rank > 0 && port->info.shape.dims[0] == 1;
}

/* In a model exported for one row, a first axis of size 1 is the batch axis. */
static void set_batch_axes(const loader *state, nninfer_graph *graph) {
    bool one_row = false;
    for (size_t i = 0; i < graph->input_count; i++) {
        bool leading_one = !state->sizes.open_batch && starts_with_one(&graph->inputs[i]);
        one_row |= leading_one;
        set_batch_axis(&graph->inputs[i],
                       state->by_rows ? state->sizes.inputs[i].batched : leading_one);
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        nn_port *port = &graph->outputs[i];
        /* A constant of one element, such as a version number, has no rows. */
        bool leading_one =
            one_row && starts_with_one(port) && (!port->info.constant || port->info.shape.rank > 1);
        set_batch_axis(port, state->by_rows ? state->batched_outputs[i] : leading_one);
    }
}

static nninfer_status report_problems(const nn_onnx_pass *pass) {
    nn_text text = {0};
    nn_onnx_problems_print(&pass->problems, &text);
    size_t working = 0;
    for (size_t i = 0; i < pass->source->output_count; i++) {
        const nn_onnx_name *output = pass->source->outputs[i];
        if (!pass->bindings[output->id].spoilt)
            nn_text_printf(
                &text, "%s'%s'",
                working++ ? ", " : "\nThese outputs work if asked for by name: ", output->name);
    }
    nninfer_status status = nn_text_status(&text);
    if (status == NNINFER_OK)
        status = NN_FAIL(NNINFER_ERROR_MODEL, "cannot run this model:%s", nn_text_string(&text));
    nn_text_free(&text);
    return status;
}

static nninfer_status import(loader *state, const char *why_not_rows) {
    nn_onnx_pass *pass = &state->pass;
    nn_onnx_sizes *sizes = &state->sizes;
    /* Problems come before sizes that are missing, since no data would cure them. */
    bool complete = nn_onnx_sizes_choose(sizes, state->by_rows) == NNINFER_OK;
    pass->sizes_are_guesses = !complete && nn_onnx_sizes_choose(sizes, 1) != NNINFER_OK;
    NN_TRY(nn_onnx_pass_finish(pass, sizes->shapes));
    if (pass->problems.count)
        return report_problems(pass);
    if (!complete) {
        nninfer_status status = nn_onnx_sizes_choose(sizes, pass->sizes_are_guesses);
        if (!pass->sizes_are_guesses)
            nn_error_context("%s, so the model takes its input whole", why_not_rows);
        return status;
    }
    set_batch_axes(state, pass->graph);
    return NNINFER_OK;
}

static nninfer_status load(loader *state, nninfer_graph *graph, const char *path) {
    const nninfer_model_options *options = state->options;
    NN_TRY(nn_onnx_open(&state->source, path, options));
    NN_TRY(nn_onnx_sizes_read(&state->sizes, &state->source, options));
    NN_TRY(nn_onnx_pass_begin(&state->pass, &state->source, graph));
    const char *why_not_rows = "";
    if ((state->sizes.open_batch || state->sizes.fixed_batch) && !state->pass.problems.count)
        NN_TRY(try_rows(state, &why_not_rows));
    return import(state, why_not_rows);
}

nninfer_status nn_onnx_load(nninfer_graph *graph, const char *path,
                            const nninfer_model_options *options) {
    loader state = {.options = options};
    nninfer_status status = load(&state, graph, path);
    if (status && status != NNINFER_CANCELLED && state.source.model)
        nn_error_context("%s", path);
    nn_onnx_close(&state.source);
    return status;
}
