/* Loading an ONNX model: deciding what a row is, and importing the graph for one.
 *
 * Where the file has a batch axis, an import with a symbol for its size must first prove that rows
 * are independent. If they are not, the whole tensor is one row. A model with further open sizes
 * keeps its loader, for the graphs of other buckets. */
#include "core/import/onnx/load.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/import/onnx/describe.h"
#include "core/import/onnx/labels.h"
#include "core/import/onnx/pass.h"
#include "core/import/onnx/rows.h"
#include "core/import/onnx/sizes.h"
#include "core/ir/constant.h"
#include "core/ir/parameters.h"
#include "core/ir/produced.h"
#include "core/model/source.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    nn_source kept;              /* first, so that it leads here */
    nninfer_graph *budget_owner; /* the graph being filled, whose budget the trials spend too */
    nn_onnx_source source;
    nn_onnx_sizes sizes;
    nninfer_graph weights; /* what depends on no input, which each import borrows */
    nn_onnx_pass begun;    /* in that graph */
    double weight_bytes;   /* that the file has */
    bool by_rows;          /* the batch axes were proved to count independent rows */
    bool *batched_outputs; /* if so, which outputs have one */
    json_t **report;       /* during the load, if it is asked for */
} loader;

static nninfer_status list_problems(const nn_onnx_problems *problems, json_t **report) {
    json_t *list = json_array();
    for (size_t i = 0; i < problems->count; i++) {
        nn_text text = {0};
        nn_onnx_problem_print(problems, i, &text);
        nn_json_append(&list, text.failed ? NULL : nn_json_text(text.data));
        nn_text_free(&text);
    }
    nn_json_set(report, "unsupported", list);
    return *report ? NNINFER_OK : NN_OUT_OF_MEMORY();
}

static nninfer_status report_problems(const nn_onnx_pass *pass) {
    nn_text text = {0};
    nn_onnx_problems_print(&pass->problems, &text);
    size_t working = 0;
    for (size_t i = 0; i < pass->source->output_count; i++) {
        const nn_onnx_name *output = pass->source->outputs[i];
        if (pass->bindings[output->id].poisoned)
            continue;
        nn_text_append(&text, working++ ? ", '" : "\nThese outputs work if asked for by name: '");
        nn_text_append_printable(&text, output->name);
        nn_text_append(&text, "'");
    }
    nninfer_status status = nn_text_status(&text);
    if (status == NNINFER_OK) {
        status = NN_FAIL(NNINFER_ERROR_MODEL, "cannot run this model:");
        nn_error_append(nn_text_string(&text));
    }
    nn_text_free(&text);
    return status;
}

/* ---- Trials ---- */

/* Into a scratch graph, at the sizes that were last opened. */
static nninfer_status try_import(loader *state, nn_onnx_pass *pass, nninfer_graph *trial) {
    NN_TRY(nn_onnx_pass_fork(pass, &state->begun, trial));
    NN_TRY(nn_onnx_pass_finish(pass, &state->sizes));
    if (pass->problems.count && state->by_rows) /* other lengths worked, so these are at fault */
        return report_problems(pass);
    if (pass->problems.count)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the node '%s' works for some numbers of rows only",
                       nn_onnx_problems_first_place(&pass->problems));
    return NNINFER_OK;
}

static nninfer_status try_guess(loader *state, int64_t rows) {
    nninfer_graph trial = nn_graph_scratch(state->budget_owner);
    trial.exact = true;
    nn_graph_open_sizes(&trial, 0);
    nninfer_status status = nn_onnx_sizes_choose(&state->sizes, rows);
    nn_onnx_sizes_open(&state->sizes, &trial, false);
    if (status == NNINFER_OK)
        status = try_import(state, &(nn_onnx_pass){0}, &trial);
    nn_graph_free(&trial);
    return status;
}

/* Finds sizes that the model takes, for those that no hint gives. If none do, they stay at 0. */
static nninfer_status guess_sizes(loader *state, int64_t rows) {
    nn_onnx_sizes *sizes = &state->sizes;
    nninfer_status status = nn_onnx_sizes_choose(sizes, rows);
    for (const int64_t *guess = NN_SIZE_GUESSES; status == NNINFER_ERROR_MODEL; guess++) {
        sizes->guess = *guess;
        sizes->doubled = NULL;
        if (!*guess)
            return NNINFER_OK;
        do
            status = try_guess(state, rows);
        while (status == NNINFER_ERROR_MODEL && *guess == NN_SIZE_GUESSES[0] &&
               nn_onnx_sizes_double_next(sizes));
    }
    return status;
}

/* The trial shares the graph's algebra, so the graph serves only lengths that the proof covers. */
static nninfer_status try_for_rows(loader *state, nninfer_graph *graph, nninfer_size rows,
                                   uint64_t *plugins) {
    nninfer_graph trial = nn_graph_scratch(graph);
    nn_onnx_pass pass = {0};
    trial.algebra = graph->algebra;
    trial.algebra->layer = &trial.current_layer;
    nn_onnx_sizes_set_rows(&state->sizes, rows);
    nninfer_status status = try_import(state, &pass, &trial);
    if (status == NNINFER_OK && rows.formula)
        status = nn_onnx_check_rows(&trial, state->sizes.fixed_batch, state->batched_outputs);
    *plugins = pass.plugins;
    graph->algebra->layer = &graph->current_layer;
    nn_graph_free(&trial);
    return status;
}

static nninfer_status prove_rows(loader *state, nninfer_graph *graph) {
    enum { SOME_ROWS = 3 }; /* any number above 1 would do, and constants grow with it */
    nn_onnx_sizes *sizes = &state->sizes;
    const char *obstacle = nn_onnx_batch_obstacle(sizes);
    if (obstacle)
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s", obstacle);
    NN_TRY(nn_onnx_sizes_choose(sizes, 1));
    nn_graph_open_sizes(graph, sizes->fixed_batch ? sizes->fixed_batch : SOME_ROWS);
    NN_TRY(graph->status);
    nn_onnx_sizes_open(sizes, graph, true);
    uint64_t for_many = 0, for_one = 0;
    NN_TRY(try_for_rows(state, graph, nn_graph_rows(graph), &for_many));
    if (for_many)
        NN_TRY(try_for_rows(state, graph, (nninfer_size){1}, &for_one));
    if (for_many != for_one)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a plugin's operator depends on the number of rows");
    nn_onnx_sizes_set_rows(sizes, (nninfer_size){1});
    return NNINFER_OK;
}

/* Sets `by_rows`, or else says why not. */
static nninfer_status try_rows(loader *state, const char **why_not) {
    nninfer_graph *graph = &state->weights;
    state->batched_outputs = nn_graph_alloc(graph, state->source.output_count, sizeof(bool));
    NN_TRY(graph->status);
    NN_TRY(guess_sizes(state, 1));
    nninfer_status status = prove_rows(state, state->budget_owner);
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
    if (port->sizes)
        port->sizes++;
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
        bool leading_one = one_row && starts_with_one(port) && !nn_graph_reads_back(graph) &&
                           (!port->info.constant || port->info.shape.rank > 1);
        set_batch_axis(port, state->by_rows ? state->batched_outputs[i] : leading_one);
    }
}

static nninfer_status import(loader *state, nninfer_graph *graph, const char *why_not_rows) {
    nn_onnx_pass pass;
    nn_onnx_sizes *sizes = &state->sizes;
    graph->deriving = true;
    NN_TRY(nn_onnx_pass_fork(&pass, &state->begun, graph));
    /* Problems come before sizes that are missing, since no data would cure them. */
    bool complete = nn_onnx_sizes_choose(sizes, state->by_rows) == NNINFER_OK;
    pass.sizes_are_guesses = !complete && nn_onnx_sizes_choose(sizes, 1) != NNINFER_OK;
    if (!state->by_rows) {
        nn_graph_open_sizes(graph, 0);
        nn_onnx_sizes_open(sizes, graph, false);
    }
    NN_TRY(nn_onnx_pass_finish(&pass, sizes));
    if (pass.problems.count && state->report)
        NN_TRY(list_problems(&pass.problems, state->report));
    if (pass.problems.count)
        return report_problems(&pass);
    if (!complete) {
        nninfer_status status = nn_onnx_sizes_choose(sizes, pass.sizes_are_guesses);
        if (!pass.sizes_are_guesses)
            nn_error_context("%s, so the model takes its input whole", why_not_rows);
        return status;
    }
    set_batch_axes(state, graph);
    return NNINFER_OK;
}

/* ---- Open sizes ---- */

static nninfer_status import_again(nn_source *kept, nninfer_graph *graph,
                                   const nninfer_shape *shapes,
                                   const nninfer_model_options *options) {
    loader *state = (loader *)kept;
    state->budget_owner = graph;
    graph->budget.weight_bytes = state->weight_bytes;
    for (size_t i = 0; i < state->sizes.count; i++) {
        nninfer_shape *whole = &state->sizes.inputs[i].shape;
        memcpy(whole->dims + whole->rank - shapes[i].rank, shapes[i].dims,
               (size_t)shapes[i].rank * sizeof *whole->dims);
    }
    if (state->by_rows)
        NN_TRY(prove_rows(state, graph));
    return import(state, graph, "");
}

static void free_loader(nn_source *kept) {
    loader *state = (loader *)kept;
    nn_graph_free(&state->weights);
    nn_onnx_close(&state->source);
    free(state);
}

/* Makes the loader the graph's source, if a size within a row is open or depends on the data. */
static nninfer_status keep_if_open(loader *state, nninfer_graph *graph, const char *why_not_rows) {
    nn_symbols *symbols = nn_graph_alloc(graph, graph->input_count, sizeof *symbols);
    for (size_t i = 0; symbols && i < graph->input_count; i++) {
        const nn_onnx_input *input = &state->sizes.inputs[i];
        int skipped = graph->inputs[i].info.batch_axis;
        for (int axis = skipped; axis < input->shape.rank; axis++)
            if (input->open[axis]) {
                symbols[i].of[axis - skipped] = "";
                graph->source = &state->kept;
            }
    }
    if (symbols && nn_graph_reads_back(graph))
        graph->source = &state->kept;
    state->kept =
        (nn_source){import_again, free_loader, symbols, *why_not_rows ? why_not_rows : NULL};
    state->source.origin.path = NULL; /* like the files and the listener, it is the caller's */
    return graph->status;
}

static nninfer_status list_optional_inputs(const nn_onnx_source *source, nninfer_graph *graph) {
    graph->optional_inputs =
        nn_graph_alloc(graph, source->model->graph->n_inputs + 1, sizeof(char *));
    for (size_t i = 0; i < source->top.name_count && !graph->status; i++)
        if (source->top.names[i].optional && source->top.names[i].readers)
            graph->optional_inputs[graph->optional_input_count++] =
                nn_graph_string(graph, source->top.names[i].name);
    return graph->status;
}

static nninfer_status read_metadata(const NnOnnx__Model *model, nninfer_graph *graph) {
    if (model->n_metadata > NN_MAX_METADATA)
        return NN_FAIL(NNINFER_ERROR_MODEL, "metadata has at most %d entries", NN_MAX_METADATA);
    for (size_t i = 0; i < model->n_metadata; i++)
        nn_graph_add_metadata(graph, model->metadata[i]->key, model->metadata[i]->value);
    return graph->status;
}

static nninfer_status load(loader *state, nninfer_graph *graph, const nn_files *files,
                           const char *path, const nninfer_model_options *options) {
    NN_TRY(nn_onnx_open(&state->source, files, path, options));
    NN_TRY(read_metadata(state->source.model, graph));
    const NnOnnx__Graph *top = state->source.model->graph;
    for (size_t i = 0; i < top->n_initializers && options->replaceable_count; i++)
        nn_parameters_note_initializer(graph, top->initializers[i]->name);
    NN_TRY(graph->status);
    if (state->report && !(*state->report = nn_onnx_describe(&state->source)))
        return NN_OUT_OF_MEMORY();
    NN_TRY(nn_onnx_sizes_read(&state->sizes, &state->source, options));
    state->weights = nn_graph_scratch(graph);
    NN_TRY(nn_onnx_find_labels(&state->source, &state->weights));
    NN_TRY(nn_onnx_pass_begin(&state->begun, &state->source, &state->weights));
    state->weight_bytes = graph->budget.weight_bytes;
    const char *why_not_rows = "";
    if ((state->sizes.open_batch || state->sizes.fixed_batch) && !state->begun.problems.count)
        NN_TRY(try_rows(state, &why_not_rows));
    if (!state->by_rows && !state->begun.problems.count) {
        state->sizes.guess = 0;
        NN_TRY(guess_sizes(state, 0));
    }
    NN_TRY(import(state, graph, why_not_rows));
    NN_TRY(list_optional_inputs(&state->source, graph));
    NN_TRY(keep_if_open(state, graph, why_not_rows));
    if (graph->source)
        nn_graph_seal(&state->weights);
    return state->weights.status;
}

nninfer_status nn_onnx_load(nninfer_graph *graph, const nn_files *files, const char *path,
                            const nninfer_model_options *options, json_t **report) {
    loader *state = calloc(1, sizeof *state);
    if (!state)
        return NN_OUT_OF_MEMORY();
    state->budget_owner = graph;
    state->report = report;
    nninfer_status status = load(state, graph, files, path, options);
    state->report = NULL;
    if (status && status != NNINFER_CANCELLED && state->source.model)
        nn_error_context("%s", path);
    if (!graph->source)
        free_loader(&state->kept);
    return status;
}
