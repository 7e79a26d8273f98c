#include "core/model/model.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/produced.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/passes/halves.h"

#include <stdlib.h>
#include <string.h>

nninfer_status nn_model_make(const char *name, void (*build)(nninfer_graph *graph, void *user),
                             void *user, const nninfer_model_options *options,
                             nninfer_model **result) {
    nninfer_model *model = calloc(1, sizeof *model);
    if (!model)
        return NN_OUT_OF_MEMORY();
    atomic_init(&model->references, 1);
    model->state_capacity = (int64_t)options->state_capacity;
    nninfer_graph *graph = &model->graph;
    nninfer_status status = nn_graph_init(graph, name, options->layer_types);
    if (status == NNINFER_OK) {
        build(graph, user);
        graph->given = NULL;
        nn_graph_cut_short(graph);
        graph->ports_known =
            graph->algebra && !graph->algebra->lost && !nn_graph_decides_by_data(graph);
        status = nn_graph_finish(graph, options);
    }
    if (status == NNINFER_OK && options->half_tensors)
        status = nn_graph_halve_ports(graph);
    if (status != NNINFER_OK) {
        nn_model_free(model);
        return status;
    }
    graph->padded = nn_graph_is_padded(graph);
    if (graph->algebra)
        graph->algebra->sealed = true;
    *result = model;
    return NNINFER_OK;
}

const nninfer_shape *nn_hint_for(const nninfer_model_options *options, const char *name,
                                 bool first) {
    for (size_t i = 0; i < options->shape_hint_count; i++) {
        const nninfer_shape_hint *hint = &options->shape_hints[i];
        if ((hint->name ? !strcmp(hint->name, name) : first) &&
            nninfer_shape_count(&hint->shape) >= 0)
            return &hint->shape;
    }
    return NULL;
}

nninfer_model *nn_model_retain(nninfer_model *model) {
    atomic_fetch_add(&model->references, 1);
    return model;
}

void nn_model_drop(nninfer_model *model) {
    if (model && atomic_fetch_sub(&model->references, 1) == 1)
        nn_model_free(model);
}

void nn_model_free(nninfer_model *model) {
    if (model->graph.source)
        model->graph.source->free(model->graph.source);
    nn_graph_free(&model->graph);
    nn_arena_free(&model->file_names);
    nn_bundle_free(model->bundle);
    free(model);
}

nninfer_status nn_model_check_target(const nninfer_model *model, const char *path) {
    nn_file_info target, source;
    if (!nn_path_info(path, &target))
        return NNINFER_OK;
    if (target.kind != NN_REGULAR_FILE)
        return NN_FAIL(NNINFER_ERROR_FILE, "%s: cannot write: it is not a regular file", path);
    for (size_t i = 0; i < model->file_count; i++)
        if (nn_path_info(model->files[i], &source) && nn_same_file(&source, &target))
            return NN_FAIL(NNINFER_ERROR_FILE,
                           "%s: the model was read from this file; choose another name", path);
    return NNINFER_OK;
}

nninfer_status nn_model_check_pair(const nninfer_model *model, const char *path,
                                   const char *weights) {
    NN_TRY(nn_model_check_target(model, path));
    NN_TRY(nn_model_check_target(model, weights));
    if (!nn_path_exists(path) && nn_path_exists(weights))
        return NN_FAIL(NNINFER_ERROR_FILE,
                       "%s: exists, and belongs to no %s; move it, or choose another name", weights,
                       nn_path_name(path));
    return NNINFER_OK;
}

const char *nninfer_model_name(const nninfer_model *model) { return model->graph.name; }
size_t nninfer_model_input_count(const nninfer_model *model) {
    return nn_visible_inputs(&model->graph);
}
size_t nninfer_model_output_count(const nninfer_model *model) {
    return nn_visible_outputs(&model->graph);
}
size_t nninfer_model_state_count(const nninfer_model *model) { return model->graph.state_count; }
size_t nninfer_model_label_count(const nninfer_model *model) { return model->graph.label_count; }

const nninfer_port *nninfer_model_input(const nninfer_model *model, size_t index) {
    return index < nn_visible_inputs(&model->graph) ? &model->graph.inputs[index].info : NULL;
}

const nninfer_port *nninfer_model_output(const nninfer_model *model, size_t index) {
    return index < nn_visible_outputs(&model->graph) ? &model->graph.outputs[index].info : NULL;
}

const nninfer_port *nninfer_model_state(const nninfer_model *model, size_t index) {
    const nninfer_graph *graph = &model->graph;
    return index < graph->state_count ? &graph->inputs[nn_state_input(graph, index)].info : NULL;
}

const char *nninfer_model_label(const nninfer_model *model, size_t index) {
    return index < model->graph.label_count ? model->graph.labels[index] : NULL;
}

bool nninfer_model_reads_back(const nninfer_model *model) {
    return nn_graph_reads_back(&model->graph);
}

const char *nninfer_model_optional_input(const nninfer_model *model, size_t index) {
    return index < model->graph.optional_input_count ? model->graph.optional_inputs[index] : NULL;
}

const char *nninfer_model_metadata_key(const nninfer_model *model, size_t index) {
    return index < model->graph.metadata_count ? model->graph.metadata[index].key : NULL;
}

const char *nninfer_model_metadata(const nninfer_model *model, const char *key) {
    for (size_t i = 0; key && i < model->graph.metadata_count; i++)
        if (!strcmp(model->graph.metadata[i].key, key))
            return model->graph.metadata[i].text;
    return NULL;
}

const char *nninfer_model_file(const nninfer_model *model, size_t index) {
    return index < model->file_count ? model->files[index] : NULL;
}

typedef const nninfer_port *port_list(const nninfer_model *model, size_t index);

/* Why an input that the file has is no port, or NULL. */
static const char *why_hidden(const nninfer_model *model, const char *name) {
    for (size_t i = 0; i < model->graph.optional_input_count; i++)
        if (!strcmp(model->graph.optional_inputs[i], name))
            return "has a default; to give it, name it in `inputs` when loading the model";
    for (size_t i = 0; i < model->graph.state_count; i++)
        if (!strcmp(nninfer_model_state(model, i)->name, name))
            return "is a state, which the session keeps";
    return NULL;
}

static nninfer_status find_port(const nninfer_model *model, port_list *at, const char *kind,
                                const char *name, size_t *index) {
    if (!model || !index)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the model or the place for the index is NULL");
    for (size_t i = 0; at(model, i); i++)
        if (name ? !strcmp(at(model, i)->name, name) : !at(model, 1)) {
            *index = i;
            return NNINFER_OK;
        }
    if (name && at == nninfer_model_input && why_hidden(model, name))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the input '%s' %s", name, why_hidden(model, name));
    nn_text names = {0};
    for (size_t i = 0; at(model, i); i++)
        nn_text_printf(&names, "%s%s", i ? ", " : "", at(model, i)->name);
    if (!at(model, 0))
        nninfer_fail(NNINFER_OK, "the model has no %s", kind);
    else if (name)
        nninfer_fail(NNINFER_OK, "the model has no %s '%s'; it has: %s", kind, name,
                     nn_text_string(&names));
    else
        nninfer_fail(NNINFER_OK, "name one of the model's %ss: %s", kind, nn_text_string(&names));
    nn_text_free(&names);
    return NNINFER_ERROR_ARGUMENT;
}

nninfer_status nninfer_model_find_input(const nninfer_model *model, const char *name,
                                        size_t *index) {
    return find_port(model, nninfer_model_input, "input", name, index);
}

nninfer_status nninfer_model_find_output(const nninfer_model *model, const char *name,
                                         size_t *index) {
    return find_port(model, nninfer_model_output, "output", name, index);
}

nninfer_status nninfer_model_find_state(const nninfer_model *model, const char *name,
                                        size_t *index) {
    return find_port(model, nninfer_model_state, "state", name, index);
}
