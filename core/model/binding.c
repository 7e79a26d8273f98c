#include "core/model/binding.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/produced.h"

#include <stdlib.h>

static void explain_exact(nn_shape_binding *binding) {
    const nninfer_graph *graph = &binding->bucket->graph;
    size_t layer = graph->algebra->exact_layer;
    binding->why_exact =
        graph->exact ? "this way of running takes no padding" : "a size of 0 or 1 is never padded";
    if (!layer || graph->exact)
        return;
    nn_format(binding->reason.text, sizeof binding->reason.text,
              "the layer '%.140s' needs them fixed", graph->layers[layer - 1].name);
    binding->why_exact = binding->reason.text;
}

static void set_values(nn_shape_binding *binding) {
    for (size_t i = 0; i < binding->bucket->graph.algebra->formula_count; i++)
        binding->values[i] = nn_size_argument(binding->sizes.formulas[i]);
}

nninfer_status nn_shape_binding_create(nninfer_model *bucket, nn_call_sizes *sizes,
                                       nn_shape_binding **result) {
    const nn_algebra *algebra = bucket->graph.algebra;
    int64_t *found = NN_NEW(&sizes->arena, int64_t, algebra->produced_count + 1);
    nn_shape_binding *binding =
        found ? malloc(sizeof *binding + algebra->formula_count * sizeof *binding->values) : NULL;
    if (!binding)
        return NN_OUT_OF_MEMORY();
    *binding =
        (nn_shape_binding){.bucket = nn_model_retain(bucket), .sizes = *sizes, .found = found};
    *sizes = (nn_call_sizes){0};
    nn_binding_restart(binding);
    set_values(binding);
    if (!bucket->graph.padded)
        explain_exact(binding);
    *result = binding;
    return NNINFER_OK;
}

void nn_shape_binding_free(nn_shape_binding *binding) {
    if (!binding)
        return;
    nn_model_drop(binding->bucket);
    nn_arena_free(&binding->sizes.arena);
    free(binding);
}

void nn_binding_restart(nn_shape_binding *binding) {
    binding->sizes.produced = binding->found;
    binding->sizes.known = 0;
    binding->outgrown = false;
}

nninfer_status nn_binding_take(nn_shape_binding *binding, const nninfer_value *value,
                               const void *data) {
    for (int64_t i = 0; i < value->count; i++)
        binding->found[binding->sizes.known++] = nn_produced_from(value->type, data, i);
    binding->outgrown = !nn_call_sizes_work_out(&binding->bucket->graph, &binding->sizes);
    if (binding->outgrown)
        return NN_FAIL(NNINFER_ERROR_INPUT, "the sizes that depend on the data do not settle");
    set_values(binding);
    return NNINFER_OK;
}

/* Each extent takes in the fixed sizes down to the next. */
nn_valid_region nn_binding_region(const nn_shape_binding *binding, size_t port, size_t rows) {
    const nn_port *padded = nn_graph_port(&binding->bucket->graph, port);
    nn_extents all = nn_extents_of(&padded->value->base);
    nninfer_shape used = {(int)nninfer_max(all.count, 1)}, whole = used;
    int64_t inner = 1;
    used.dims[0] = whole.dims[0] = 1;
    for (int i = all.count - 1; i >= 0; i--) {
        used.dims[i] = binding->values[all.of[i].size.formula->id] * all.of[i].stride / inner;
        whole.dims[i] = all.of[i].size.value * all.of[i].stride / inner;
        inner *= whole.dims[i];
    }
    return nn_valid_region_of(rows * (size_t)(padded->value->base.count / inner), &used, &whole,
                              padded->info.type);
}
