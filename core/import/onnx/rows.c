#include "core/import/onnx/rows.h"

#include "core/base/error.h"
#include "nninfer/tensor.h"

#include <xxhash.h>

static nninfer_status blame(const nninfer_graph *graph, size_t layer) {
    return NN_FAIL(NNINFER_ERROR_MODEL, "the node '%s' mixes rows, or depends on their number",
                   graph->layers[layer - 1].name);
}

/* An output that has no batch axis comes once for a call, which a random one cannot. */
static bool draws(const nninfer_graph *graph) {
    for (size_t i = 0; i < graph->node_count; i++)
        if (nn_draws(graph->nodes[i]->base.type))
            return true;
    return false;
}

static nninfer_status check_output(const nninfer_graph *graph, const nn_port *port, bool *batched) {
    const nninfer_value *value = &port->value->base;
    const nn_open *open = nn_open_of(value);
    if (open && open->mixer)
        return blame(graph, open->mixer);
    *batched = open && nn_extents_with_rows(&open->extents);
    if (nn_value_mixer(value, 0) || (!*batched && !value->data && draws(graph)) ||
        (*batched && open->sizes[0].formula != nn_graph_rows(graph).formula))
        return NN_FAIL(NNINFER_ERROR_MODEL, "the output '%s' does not have one entry for each row",
                       port->info.name);
    return NNINFER_OK;
}

static bool holds_for_one_row(nninfer_graph *graph) {
    const nn_algebra *algebra = graph->algebra;
    int64_t *atoms = nn_graph_alloc(graph, algebra->atom_count, sizeof *atoms);
    int64_t *formulas = nn_graph_alloc(graph, algebra->formula_count, sizeof *formulas);
    for (size_t i = 0; atoms && i < algebra->atom_count; i++)
        atoms[i] = i ? algebra->atoms[i].value : 1;
    return atoms && formulas && nn_algebra_evaluate(algebra, atoms, formulas);
}

nninfer_status nn_onnx_check_rows(nninfer_graph *graph, bool fixed, bool *batched) {
    const nn_algebra *algebra = graph->algebra;
    if (algebra->rows_layer && !(fixed && holds_for_one_row(graph)))
        return graph->status ? graph->status : blame(graph, algebra->rows_layer);
    for (size_t i = 0; i < graph->output_count; i++)
        NN_TRY(check_output(graph, &graph->outputs[i], &batched[i]));
    return NNINFER_OK;
}

static uint64_t hash_settings(const nninfer_node *node, uint64_t hash) {
    const nninfer_shape *shape = &node->output->shape;
    for (const nninfer_setting *setting = node->settings; setting->name; setting++) {
        bool is_shape = setting->length == (size_t)shape->rank;
        for (size_t i = 0; is_shape && i < setting->length; i++)
            is_shape = setting->list[i] == shape->dims[i];
        hash = XXH3_64bits_withSeed(&setting->number, sizeof setting->number, hash);
        if (!is_shape && !node->type->view && setting->length)
            hash = XXH3_64bits_withSeed(setting->list, setting->length * sizeof(int64_t), hash);
    }
    return hash;
}

uint64_t nn_onnx_hash_additions(const nninfer_graph *graph, size_t values, uint64_t hash) {
    for (size_t i = values; i < graph->value_count; i++) {
        const nninfer_value *value = &graph->values[i]->base;
        int64_t traits[NNINFER_MAX_RANK + 2] = {
            value->type, value->producer ? (intptr_t)value->producer->type : 0};
        for (int axis = 0; axis < value->shape.rank; axis++)
            traits[axis + 2] =
                value->shape.dims[axis] /
                (nn_size_has_rows(nninfer_size_of(value, axis)) ? nn_graph_rows(graph).value : 1);
        hash = XXH3_64bits_withSeed(traits, sizeof traits, hash);
        if (value->producer)
            hash = hash_settings(value->producer, hash);
        else if (value->data)
            hash = XXH3_64bits_withSeed(value->data, nn_value_bytes(value), hash);
    }
    return hash;
}
