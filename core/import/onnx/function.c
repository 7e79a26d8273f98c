#include "core/import/onnx/function.h"

#include "core/base/error.h"

#include <stdlib.h>
#include <string.h>

/* Attributes are looked up one by one. */
enum { MAX_ATTRIBUTES = 100 };

static int compare_functions(const void *first, const void *second) {
    const NnOnnx__Function *a = *(NnOnnx__Function *const *)first;
    const NnOnnx__Function *b = *(NnOnnx__Function *const *)second;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(nn_onnx_domain(a->domain), nn_onnx_domain(b->domain));
    return order ? order : strcmp(a->overload, b->overload);
}

nninfer_status nn_onnx_index_functions(nn_onnx_source *source) {
    NnOnnx__Function **functions = source->model->functions;
    size_t count = source->model->n_functions;
    if (count)
        qsort((void *)functions, count, sizeof(NnOnnx__Function *), compare_functions);
    for (size_t i = 0; i < count; i++) {
        if (i && !compare_functions((void *)&functions[i - 1], (void *)&functions[i]))
            return NN_FAIL(NNINFER_ERROR_MODEL, "the function '%s' is defined twice",
                           functions[i]->name);
        if (functions[i]->n_opsets > NN_ONNX_MAX_OPSETS)
            return NN_FAIL(NNINFER_ERROR_MODEL, "a function imports at most %d opsets",
                           NN_ONNX_MAX_OPSETS);
    }
    return NNINFER_OK;
}

const NnOnnx__Function *nn_onnx_find_function(const nn_onnx_source *source,
                                              const NnOnnx__Node *node) {
    const NnOnnx__Model *model = source->model;
    const NnOnnx__Function *key = &(NnOnnx__Function){
        .name = node->op_type, .domain = node->domain, .overload = node->overload};
    NnOnnx__Function **found = model->n_functions
                                   ? (NnOnnx__Function **)bsearch(
                                         (void *)&key, (void *)model->functions, model->n_functions,
                                         sizeof(NnOnnx__Function *), compare_functions)
                                   : NULL;
    return found ? *found : NULL;
}

static NnOnnx__Port **as_ports(nn_arena *arena, char *const *names, size_t count) {
    NnOnnx__Port *ports = NN_NEW(arena, NnOnnx__Port, count);
    NnOnnx__Port **list = ports ? NN_NEW(arena, NnOnnx__Port *, count) : NULL;
    for (size_t i = 0; list && i < count; i++) {
        ports[i].name = names[i];
        list[i] = &ports[i];
    }
    return list;
}

nninfer_status nn_onnx_function_graph(nn_onnx_source *source, const NnOnnx__Function *function,
                                      const nn_onnx_step *call, const NnOnnx__Graph **graph) {
    const NnOnnx__Node *node = call->proto;
    if (node->n_inputs > function->n_inputs || node->n_outputs > function->n_outputs)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "the node '%s' has more inputs or outputs than its function '%s'",
                       call->label, function->name);
    if (node->n_attributes > MAX_ATTRIBUTES || function->n_defaults > MAX_ATTRIBUTES)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a function has at most %d attributes", MAX_ATTRIBUTES);
    NnOnnx__Graph body = {.n_nodes = function->n_nodes,
                          .nodes = function->nodes,
                          .n_inputs = function->n_inputs,
                          .inputs = as_ports(&source->arena, function->inputs, function->n_inputs),
                          .n_outputs = function->n_outputs,
                          .outputs =
                              as_ports(&source->arena, function->outputs, function->n_outputs)};
    *graph = nn_arena_copy(&source->arena, &body, 1, sizeof body);
    return *graph && body.inputs && body.outputs ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

static NnOnnx__Attribute *named(NnOnnx__Attribute *const *list, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(list[i]->name, name))
            return list[i];
    return NULL;
}

nninfer_status nn_onnx_bind_attributes(nn_onnx_source *source, const nn_onnx_block *block,
                                       NnOnnx__Node **node) {
    const NnOnnx__Node *written = *node, *call = block->call->proto;
    NnOnnx__Node *bound = nn_arena_copy(&source->arena, written, 1, sizeof *bound);
    NnOnnx__Attribute **list = NN_NEW(&source->arena, NnOnnx__Attribute *, written->n_attributes);
    if (!bound || !list)
        return NNINFER_ERROR_MEMORY;
    bound->attributes = list;
    bound->n_attributes = 0;
    for (size_t i = 0; i < written->n_attributes; i++) {
        NnOnnx__Attribute *own = written->attributes[i], *given = own;
        if (*own->reference)
            given = named(call->attributes, call->n_attributes, own->reference);
        if (!given)
            given = named(block->function->defaults, block->function->n_defaults, own->reference);
        if (!given)
            continue;
        if (given != own && given->has_graph) /* its names would be those of the caller */
            return NN_FAIL(NNINFER_ERROR_MODEL,
                           "a graph as the attribute '%s' of the function '%s' is not supported",
                           own->reference, block->function->name);
        NnOnnx__Attribute *copy = nn_arena_copy(&source->arena, given, 1, sizeof *copy);
        if (!copy)
            return NNINFER_ERROR_MEMORY;
        copy->name = own->name;
        list[bound->n_attributes++] = copy;
    }
    *node = bound;
    return NNINFER_OK;
}
