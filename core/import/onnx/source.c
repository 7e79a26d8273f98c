#include "core/import/onnx/source.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/onnx/parse.h"

#include <stdlib.h>
#include <string.h>

const char *nn_onnx_domain(const char *domain) {
    return domain && strcmp(domain, "ai.onnx") != 0 ? domain : "";
}

int64_t nn_onnx_opset(const nn_onnx_source *source, const char *domain) {
    int64_t version = 0;
    for (size_t i = 0; i < source->model->n_opsets; i++)
        if (!strcmp(nn_onnx_domain(source->model->opsets[i]->domain), nn_onnx_domain(domain)))
            version = nninfer_max(version, source->model->opsets[i]->version);
    return version;
}

/* ---- Names ---- */

static int compare_names(const void *a, const void *b) {
    return strcmp(((const nn_onnx_name *)a)->name, ((const nn_onnx_name *)b)->name);
}

nn_onnx_name *nn_onnx_find(const nn_onnx_source *source, const char *name) {
    return bsearch(&(nn_onnx_name){.name = name}, source->names, source->name_count,
                   sizeof *source->names, compare_names);
}

/* An initializer that is also an input is its default. Old exporters list all weights so. */
static nninfer_status merge_names(nn_onnx_source *source, size_t count) {
    nn_onnx_name *names = source->names;
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) {
        nn_onnx_name next = names[i];
        nn_onnx_name *last = source->name_count ? &names[source->name_count - 1] : NULL;
        if (!last || strcmp(last->name, next.name) != 0) {
            next.id = source->name_count++;
            names[next.id] = next;
        } else if ((last->input && next.initializer) || (last->initializer && next.input)) {
            last->initializer = last->initializer ? last->initializer : next.initializer;
            last->optional = last->input ? last->input : next.input;
            last->input = NULL;
        } else {
            return NN_FAIL(NNINFER_ERROR_MODEL, "'%s' is defined twice", next.name);
        }
    }
    return NNINFER_OK;
}

static void override_defaults(const nn_onnx_source *source, const nninfer_model_options *options) {
    for (size_t i = 0; i < options->input_count; i++) {
        nn_onnx_name *name = nn_onnx_find(source, options->inputs[i]);
        if (name && name->optional)
            *name = (nn_onnx_name){name->name, name->id, .input = name->optional};
    }
}

static nninfer_status index_names(nn_onnx_source *source, nn_onnx_step *steps) {
    const NnOnnx__Graph *graph = source->model->graph;
    size_t capacity = graph->n_initializers + graph->n_inputs, count = 0;
    for (size_t i = 0; i < graph->n_nodes; i++)
        capacity += graph->nodes[i]->n_outputs;
    nn_onnx_name *names = source->names = NN_NEW(&source->arena, nn_onnx_name, capacity);
    if (!names)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < graph->n_initializers; i++)
        names[count++] =
            (nn_onnx_name){graph->initializers[i]->name, .initializer = graph->initializers[i]};
    for (size_t i = 0; i < graph->n_inputs; i++)
        names[count++] = (nn_onnx_name){graph->inputs[i]->name, .input = graph->inputs[i]};
    for (size_t i = 0; i < graph->n_nodes; i++) {
        NnOnnx__Node *node = steps[i].proto = graph->nodes[i];
        steps[i].label = node->name;
        for (size_t k = 0; k < node->n_outputs; k++) {
            if (!*steps[i].label)
                steps[i].label = node->outputs[k];
            if (*node->outputs[k])
                names[count++] = (nn_onnx_name){node->outputs[k], .producer = &steps[i]};
        }
    }
    return merge_names(source, count);
}

static nninfer_status resolve(nn_onnx_source *source, char *const *names, size_t count,
                              nn_onnx_name ***found) {
    *found = NN_NEW(&source->arena, nn_onnx_name *, count);
    if (!*found)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        (*found)[i] = *names[i] ? nn_onnx_find(source, names[i]) : NULL;
        if (*names[i] && !(*found)[i])
            return NN_FAIL(NNINFER_ERROR_MODEL, "nothing defines '%s'%s", names[i],
                           source->model->graph->n_sparse_initializers
                               ? ", unless it is a sparse tensor, which is not supported"
                               : "");
    }
    return NNINFER_OK;
}

/* ---- Ports ---- */

static nninfer_status list_inputs(nn_onnx_source *source) {
    const NnOnnx__Graph *graph = source->model->graph;
    source->inputs = NN_NEW(&source->arena, nn_onnx_name *, graph->n_inputs);
    if (!source->inputs)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < graph->n_inputs; i++) {
        nn_onnx_name *name = nn_onnx_find(source, graph->inputs[i]->name);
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

static nninfer_status list_outputs(nn_onnx_source *source, const char *const *requested,
                                   size_t count) {
    const NnOnnx__Graph *graph = source->model->graph;
    source->outputs = NN_NEW(&source->arena, nn_onnx_name *, graph->n_outputs);
    if (!source->outputs)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        NN_TRY(check_requested(graph, requested[i]));
    for (size_t i = 0; i < graph->n_outputs; i++) {
        bool wanted = count == 0;
        for (size_t k = 0; k < count; k++)
            wanted |= !strcmp(requested[k], graph->outputs[i]->name);
        nn_onnx_name *name = nn_onnx_find(source, graph->outputs[i]->name);
        if (wanted && !name)
            return NN_FAIL(NNINFER_ERROR_MODEL, "nothing defines the output '%s'",
                           graph->outputs[i]->name);
        if (wanted && name->readers == 0) { /* once, though it be listed twice */
            name->readers = 1;
            source->outputs[source->output_count++] = name;
        }
    }
    return NNINFER_OK;
}

/* ---- The nodes that the outputs need ---- */

/* The type that a Cast gives, and 0 for any other node. */
static int64_t cast_type(const NnOnnx__Node *node) {
    bool casts = !strcmp(node->op_type, "Cast") && !*nn_onnx_domain(node->domain);
    for (size_t i = 0; casts && i < node->n_attributes; i++)
        if (!strcmp(node->attributes[i]->name, "to"))
            return node->attributes[i]->integer;
    return 0;
}

/* Marks the producer of `name` as needed, and adds it to the steps if it was not. */
static void need(nn_onnx_source *source, const nn_onnx_name *name) {
    if (name->producer && !name->producer->needed) {
        name->producer->needed = true;
        source->steps[source->step_count++] = name->producer;
    }
}

static nninfer_status find_needed(nn_onnx_source *source) {
    for (size_t i = 0; i < source->output_count; i++)
        need(source, source->outputs[i]);
    for (size_t i = 0; i < source->step_count; i++) {
        nn_onnx_step *step = source->steps[i];
        const NnOnnx__Node *node = step->proto;
        NN_TRY(resolve(source, node->inputs, node->n_inputs, &step->inputs));
        NN_TRY(resolve(source, node->outputs, node->n_outputs, &step->outputs));
        int64_t cast = cast_type(node);
        for (size_t k = 0; k < node->n_inputs; k++) {
            if (!step->inputs[k])
                continue;
            nn_onnx_name *input = step->inputs[k];
            input->cast_to = !input->readers++ || input->cast_to == cast ? cast : 0;
            need(source, input);
        }
    }
    return NNINFER_OK;
}

/* The next producer of its inputs that has no place yet, or NULL. */
static nn_onnx_step *next_wanted(nn_onnx_step *step) {
    for (; step->inputs_placed < step->proto->n_inputs; step->inputs_placed++) {
        const nn_onnx_name *input = step->inputs[step->inputs_placed];
        if (input && input->producer && !input->producer->placed)
            return input->producer;
    }
    return NULL;
}

/* Keeps the file's order, except that a producer that comes too late moves ahead of its reader. */
static nninfer_status put_in_order(nn_onnx_source *source, nn_onnx_step *steps) {
    size_t placed = 0;
    for (size_t i = 0; i < source->model->graph->n_nodes; i++)
        for (nn_onnx_step *step = &steps[i]; step && step->needed && !step->placed;) {
            nn_onnx_step *wanted = next_wanted(step);
            if (!wanted) {
                step->placed = true;
                source->steps[placed++] = step;
                step = step->waiting;
            } else if (wanted->waiting) {
                return NN_FAIL(NNINFER_ERROR_MODEL, "its nodes form a cycle at '%s'",
                               wanted->label);
            } else {
                wanted->waiting = step;
                step = wanted;
            }
        }
    return NNINFER_OK;
}

nninfer_status nn_onnx_open(nn_onnx_source *source, const char *path,
                            const nninfer_model_options *options) {
    *source = (nn_onnx_source){.origin = {path,
                                          {options->listener, options->user},
                                          {options->files, options->file_count}}};
    NN_TRY(nn_notify(&source->origin.listener, (nninfer_event){NNINFER_EVENT_LOAD, .name = path}));
    NN_TRY(nn_onnx_parse(&source->origin.files, path, &source->model));
    size_t nodes = source->model->graph->n_nodes;
    nn_onnx_step *steps = NN_NEW(&source->arena, nn_onnx_step, nodes);
    source->steps = NN_NEW(&source->arena, nn_onnx_step *, nodes);
    if (!steps || !source->steps)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(index_names(source, steps));
    override_defaults(source, options);
    NN_TRY(list_outputs(source, options->outputs, options->output_count));
    NN_TRY(find_needed(source));
    NN_TRY(put_in_order(source, steps));
    return list_inputs(source);
}

void nn_onnx_close(nn_onnx_source *source) {
    if (source->model)
        nn_onnx__model__free_unpacked(source->model, NULL);
    source->model = NULL;
    nn_names_free(&source->origin.side_files);
    nn_arena_free(&source->arena);
}
