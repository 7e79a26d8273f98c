#include "core/import/onnx/source.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/onnx/function.h"
#include "core/ir/state.h"
#include "core/passes/derived_ports.h"

#include <string.h>

static int64_t version_among(NnOnnx__Opset *const *opsets, size_t count, const char *domain) {
    int64_t version = 0;
    for (size_t i = 0; i < count; i++)
        if (!strcmp(nn_onnx_domain(opsets[i]->domain), nn_onnx_domain(domain)))
            version = nninfer_max(version, opsets[i]->version);
    return version;
}

int64_t nn_onnx_opset(const nn_onnx_source *source, const nn_onnx_step *step) {
    const NnOnnx__Function *function = step->block->function;
    const char *domain = step->proto->domain;
    int64_t own = function ? version_among(function->opsets, function->n_opsets, domain) : 0;
    return own ? own : version_among(source->model->opsets, source->model->n_opsets, domain);
}

/* ---- Ports ---- */

static bool is_state(const nninfer_model_options *options, const char *name, bool output) {
    for (size_t i = 0, length = 0; i < options->state_count; i++)
        if (nn_match_pattern(output ? options->states[i].output : options->states[i].input, name,
                             &length))
            return true;
    return false;
}

static void override_default(nn_onnx_name *name) {
    if (name && name->optional)
        *name = (nn_onnx_name){name->name, name->id, .input = name->optional};
}

static void override_defaults(const nn_onnx_source *source, const nninfer_model_options *options) {
    for (size_t i = 0; i < options->input_count; i++)
        override_default(nn_onnx_find(&source->top, options->inputs[i]));
    for (size_t i = 0; i < source->top.name_count; i++)
        if (is_state(options, source->top.names[i].name, false))
            override_default(&source->top.names[i]);
}

static nninfer_status list_inputs(nn_onnx_source *source) {
    const NnOnnx__Graph *graph = source->model->graph;
    source->inputs = NN_NEW(&source->arena, nn_onnx_name *, graph->n_inputs);
    if (!source->inputs)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < graph->n_inputs; i++) {
        nn_onnx_name *name = nn_onnx_find(&source->top, graph->inputs[i]->name);
        nninfer_type type = NNINFER_FLOAT32;
        /* One that no output needs stays, so that commands do not vary, unless it cannot. */
        if (name->input && (name->readers || nn_onnx_port_type(name->input, &type)))
            source->inputs[source->input_count++] = name;
    }
    if (source->input_count > NN_MAX_PORTS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a model has at most %d inputs", NN_MAX_PORTS);
    return NNINFER_OK;
}

static nninfer_status check_requested(const NnOnnx__Graph *graph, const char *name) {
    nn_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < graph->n_outputs; i++) {
        if (!strcmp(graph->outputs[i]->name, name))
            return NNINFER_OK;
        nn_suggest(&suggestion, graph->outputs[i]->name);
    }
    return NN_FAIL(NNINFER_ERROR_MODEL, "there is no output '%s'; the nearest is '%s'", name,
                   suggestion.nearest ? suggestion.nearest : "");
}

static nninfer_status list_outputs(nn_onnx_source *source, const nninfer_model_options *options) {
    const char *const *requested = options->outputs;
    size_t count = options->output_count, derived = 0;
    const NnOnnx__Graph *graph = source->model->graph;
    source->outputs = NN_NEW(&source->arena, nn_onnx_name *, graph->n_outputs);
    if (!source->outputs)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (nn_is_derivative(options, requested[i]))
            derived++;
        else
            NN_TRY(check_requested(graph, requested[i]));
    for (size_t i = 0; i < graph->n_outputs; i++) {
        bool wanted = count == derived || is_state(options, graph->outputs[i]->name, true);
        for (size_t k = 0; k < count; k++)
            wanted |= !strcmp(requested[k], graph->outputs[i]->name);
        nn_onnx_name *name = nn_onnx_find(&source->top, graph->outputs[i]->name);
        if (wanted && !name)
            return NN_FAIL(NNINFER_ERROR_MODEL, "nothing defines the output '%s'",
                           graph->outputs[i]->name);
        if (wanted && name->readers == 0) { /* once, though it be listed twice */
            name->readers = 1;
            name->output = graph->outputs[i];
            source->outputs[source->output_count++] = name;
        }
    }
    return NNINFER_OK;
}

nninfer_status nn_onnx_open(nn_onnx_source *source, const nn_files *files, const char *path,
                            const nninfer_model_options *options) {
    *source = (nn_onnx_source){.origin = {path, {options->listener, options->user}, *files}};
    NN_TRY(nn_notify(&source->origin.listener, (nninfer_event){NNINFER_EVENT_LOAD, .name = path}));
    NN_TRY(nn_onnx_parse(&source->parser, &source->origin.files, path, &source->model));
    source->top.proto = source->model->graph;
    NN_TRY(nn_onnx_index_functions(source));
    NN_TRY(nn_onnx_block_index(source, &source->top));
    override_defaults(source, options);
    NN_TRY(list_outputs(source, options));
    NN_TRY(nn_onnx_block_order(source, &source->top, source->outputs, source->output_count));
    return list_inputs(source);
}

void nn_onnx_close(nn_onnx_source *source) {
    if (source->model)
        nn_onnx__model__free_unpacked(source->model, NULL);
    source->model = NULL;
    nn_onnx_parser_free(&source->parser);
    nn_names_free(&source->origin.side_files);
    nn_arena_free(&source->origin.arena);
    nn_arena_free(&source->arena);
}
