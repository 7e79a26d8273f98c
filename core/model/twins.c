#include "core/model/twins.h"

#include "core/base/error.h"
#include "core/model/corner.h"

#include <stdlib.h>
#include <string.h>

int nn_pass_axis(const nninfer_node *node, size_t input, int axis) {
    int rank = node->inputs[input]->shape.rank;
    if (nn_is_map(node->type))
        return axis + node->output->shape.rank - rank;
    if (node->type->pass_axis)
        return node->type->pass_axis(node, input, axis);
    return node->type->last_axis_only && input == 0 && axis < rank - 1 ? axis : -1;
}

static bool list_is(const nninfer_setting *setting, const int64_t *items, size_t length) {
    return setting->length == length &&
           (!length || !memcmp(setting->list, items, length * sizeof *items));
}

static bool lists_shape(const nninfer_setting *setting, const nninfer_shape *shape) {
    return list_is(setting, shape->dims, (size_t)shape->rank);
}

bool nn_nodes_alike(const nninfer_node *a, const nninfer_node *b) {
    if (a->type != b->type || a->input_count != b->input_count)
        return false;
    for (size_t i = 0; i < nn_attribute_count(a->type) && !a->type->view; i++) {
        const nninfer_setting *x = &a->settings[i], *y = &b->settings[i];
        bool shapes = lists_shape(x, &a->output->shape) && lists_shape(y, &b->output->shape);
        if (x->number != y->number || !(shapes || list_is(x, y->list, y->length)))
            return false;
    }
    return true;
}

/* ---- Padding. By induction, each exact value is the leading corner of its padded twin. ---- */

typedef struct {
    const nninfer_value **twins; /* the exact values, by the padded ones' ids */
    nn_padding padding;
    bool mark;
} proof;

static nn_corner corner_of(const nninfer_value *exact, const nninfer_value *padded) {
    return nn_corner_of(1, &exact->shape, &padded->shape, padded->type);
}

/* Whether the sizes suit a corner, and are those that kernels will work out from the padding. */
static bool sizes_fit(const proof *state, const nninfer_value *exact, const nninfer_value *padded) {
    if (exact->type != padded->type || exact->shape.rank != padded->shape.rank)
        return false;
    unsigned char *padded_by = nn_value_of(padded)->padded_by;
    for (int axis = 0; axis < padded->shape.rank; axis++) {
        int64_t unused = padded->shape.dims[axis] - exact->shape.dims[axis];
        for (int length = 0; length < NN_MAX_LENGTHS && state->mark; length++)
            if (unused && unused == state->padding.of[length])
                padded_by[axis] = (unsigned char)(length + 1);
        if (unused < 0 || (padded_by[axis] && unused != state->padding.of[padded_by[axis] - 1]))
            return false;
    }
    return true;
}

static bool pair(const proof *state, const nninfer_value *exact, const nninfer_value *padded) {
    state->twins[nn_value_of(padded)->id] = exact;
    return sizes_fit(state, exact, padded);
}

static bool are_twins(const proof *state, const nninfer_value *exact, const nninfer_value *padded) {
    if (!exact || !padded)
        return exact == padded;
    if (!padded->data)
        return state->twins[nn_value_of(padded)->id] == exact;
    if (!exact->data || !sizes_fit(state, exact, padded))
        return false;
    if (nn_value_of(exact)->absent || nn_value_of(padded)->absent)
        return nn_value_of(exact)->blob == nn_value_of(padded)->blob;
    nn_corner corner = corner_of(exact, padded);
    return nn_corner_matches(&corner, exact->data, padded->data);
}

static bool may_fault(const nninfer_layer_type *type) {
    for (const nninfer_stage *const *stage = type->stages; stage && *stage; stage++)
        if ((*stage)->fault)
            return true;
    return false;
}

/* Notes which axes of the output may have padding on account of this axis of an input. */
static bool follow_axis(const nninfer_node *exact, const nninfer_node *padded, size_t input,
                        int axis, unsigned *explained) {
    int64_t small = exact->inputs[input]->shape.dims[axis];
    int64_t large = padded->inputs[input]->shape.dims[axis];
    bool told = nn_value_of(padded->inputs[input])->padded_by[axis];
    int to = nn_pass_axis(padded, input, axis);
    if (to != nn_pass_axis(exact, input, axis))
        return false;
    if (to < 0 && small == large)
        return true;
    if (to < 0) {
        *explained = ~0U;
        return told && padded->type->bounds_axis && padded->type->bounds_axis(padded, input, axis);
    }
    int64_t small_out = exact->output->shape.dims[to], large_out = padded->output->shape.dims[to];
    *explained |= 1U << to;
    if (small == large)
        return large == 1 || small_out == large_out;
    return small == small_out && large == large_out && (told || !may_fault(padded->type));
}

static bool follow_node(const proof *state, const nninfer_node *exact, const nninfer_node *padded) {
    if (!nn_nodes_alike(exact, padded) || !pair(state, exact->output, padded->output))
        return false;
    for (size_t i = 0; i < padded->input_count; i++)
        if (!are_twins(state, exact->inputs[i], padded->inputs[i]))
            return false;
    if (padded->type->view) {
        nn_corner before = corner_of(exact->inputs[0], padded->inputs[0]);
        nn_corner after = corner_of(exact->output, padded->output);
        return nn_corner_equal(&before, &after);
    }
    unsigned explained = 0;
    for (size_t i = 0; i < padded->input_count; i++)
        for (int axis = 0; padded->inputs[i] && axis < padded->inputs[i]->shape.rank; axis++)
            if (!follow_axis(exact, padded, i, axis, &explained))
                return false;
    for (int axis = 0; axis < padded->output->shape.rank; axis++)
        if (exact->output->shape.dims[axis] != padded->output->shape.dims[axis] &&
            !(explained >> axis & 1))
            return false;
    return true;
}

/* Callers see a port under a shape of its own, which must have the same corner. */
static nninfer_status check_port(const proof *state, const nn_port *exact, const nn_port *padded) {
    if (are_twins(state, &exact->value->base, &padded->value->base) &&
        exact->info.shape.rank == padded->info.shape.rank) {
        nn_corner inner = corner_of(&exact->value->base, &padded->value->base);
        nn_corner outer =
            nn_corner_of(1, &exact->info.shape, &padded->info.shape, exact->info.type);
        if (nn_corner_equal(&inner, &outer))
            return NNINFER_OK;
    }
    return NN_FAIL(NNINFER_ERROR_MODEL, "'%s' depends on the length", padded->info.name);
}

static nninfer_status follow_graph(const proof *state, const nninfer_graph *exact,
                                   const nninfer_graph *padded) {
    for (size_t i = 0; i < padded->input_count; i++) {
        if (!pair(state, &exact->inputs[i].value->base, &padded->inputs[i].value->base))
            state->twins[padded->inputs[i].value->id] = NULL;
        NN_TRY(check_port(state, &exact->inputs[i], &padded->inputs[i]));
    }
    for (size_t i = 0; i < padded->node_count; i++) {
        const nn_node *node = padded->nodes[i];
        if (i >= exact->node_count || !follow_node(state, &exact->nodes[i]->base, &node->base))
            return NN_FAIL(NNINFER_ERROR_MODEL, "the layer '%s' (%s) cannot ignore padding",
                           padded->layers[node->layer].name, node->base.type->name);
    }
    for (size_t i = 0; i < padded->output_count; i++)
        NN_TRY(check_port(state, &exact->outputs[i], &padded->outputs[i]));
    return NNINFER_OK;
}

nninfer_status nn_prove_padding(const nninfer_graph *exact, const nninfer_graph *padded,
                                nn_padding padding, bool mark) {
    proof state = {calloc(padded->value_count, sizeof(const nninfer_value *)), padding, mark};
    if (!state.twins)
        return NN_OUT_OF_MEMORY();
    nninfer_status status = follow_graph(&state, exact, padded);
    free((void *)state.twins);
    return status;
}
