/* Walks the two graphs side by side, following where the batch lies in each value. */
#include "core/import/onnx/rows.h"

#include "core/base/error.h"
#include "core/model/twins.h"

#include <string.h>

/* Of a varying value in `many`. Element i belongs to row (i / stride) % rows. A view changes
 * nothing here, so the batch may merge with other axes and part from them again. */
typedef struct {
    const nninfer_value *twin; /* the same value in `one` */
    int64_t stride;            /* 0 if it has no batch axis */
    const nn_node *mixer;      /* the first node on its way that could not be proved right */
} track;

typedef struct {
    track *tracks; /* by id */
    int64_t rows;
} proof;

/* The same position, as an axis and a stride within that axis. */
typedef struct {
    int axis; /* -1 for none */
    int64_t step;
} position;

static track *track_of(const proof *state, const nninfer_value *value) {
    return &state->tracks[nn_value_of(value)->id];
}

static int64_t stride_at(const nninfer_shape *shape, position at) {
    return at.axis < 0 ? 0 : at.step * nninfer_shape_span(shape, at.axis + 1, shape->rank);
}

/* No axis if the batch straddles two. */
static position locate(const nninfer_shape *shape, int64_t stride, int64_t rows) {
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t inner = nninfer_shape_span(shape, axis + 1, shape->rank);
        if (stride % inner == 0 && shape->dims[axis] % (stride / inner * rows) == 0)
            return (position){axis, stride / inner};
    }
    return (position){-1, 0};
}

/* Whether the shapes are equal, but for a factor of `rows` on `axis`. */
static bool scales(const nninfer_value *one, const nninfer_value *many, int axis, int64_t rows) {
    nninfer_shape shape = one->shape;
    if (axis >= 0 && axis < shape.rank)
        shape.dims[axis] *= rows;
    return one->type == many->type && nninfer_shape_equal(&shape, &many->shape);
}

/* Whether a constant is the one-row constant, repeated for each row if `at` has an axis. */
static bool repeats(const nninfer_value *one, const nninfer_value *many, position at,
                    int64_t rows) {
    if (!one->data || !scales(one, many, at.axis, rows))
        return false;
    if (at.axis < 0)
        return one->data == many->data || !memcmp(one->data, many->data, nn_value_bytes(one));
    size_t run = (size_t)stride_at(&many->shape, at) * nninfer_type_size(many->type);
    for (size_t i = 0; i * run < nn_value_bytes(many); i++)
        if (memcmp((const char *)many->data + i * run,
                   (const char *)one->data + i / (size_t)rows * run, run) != 0)
            return false;
    return true;
}

/* Where the first input that has a batch sends it. False if that input's batch does not pass. */
static bool find_batch(const proof *state, const nninfer_node *node, position *out) {
    *out = (position){-1, 0};
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_value *input = node->inputs[i];
        if (input && track_of(state, input)->stride) {
            *out = locate(&input->shape, track_of(state, input)->stride, state->rows);
            out->axis = out->axis < 0 ? -1 : nn_pass_axis(node, i, out->axis);
            return out->axis >= 0 && out->axis < node->output->shape.rank;
        }
    }
    return true;
}

/* An input either has the batch on the axis that passes to the output's, or has no batch. */
static bool input_agrees(const proof *state, const nninfer_node *one, const nninfer_node *many,
                         size_t index, position out) {
    const nninfer_value *small = one->inputs[index], *large = many->inputs[index];
    if (!small || !large || small->shape.rank != large->shape.rank)
        return !small && !large;
    position at = {-1, out.step};
    for (int axis = 0; out.axis >= 0 && axis < large->shape.rank; axis++)
        if (large->shape.dims[axis] > 1 && nn_pass_axis(many, index, axis) == out.axis)
            at.axis = axis;
    if (at.axis >= 0 && (nn_pass_axis(one, index, at.axis) != out.axis ||
                         large->shape.dims[at.axis] != many->output->shape.dims[out.axis]))
        return false;
    if (large->data)
        return repeats(small, large, at, state->rows);
    const track *known = track_of(state, large);
    return known->twin == small && known->stride == stride_at(&large->shape, at) &&
           scales(small, large, at.axis, state->rows);
}

static bool follow(const proof *state, const nninfer_node *one, const nninfer_node *many,
                   int64_t *stride) {
    if (many->type->view) {
        *stride = track_of(state, many->inputs[0])->stride;
        return track_of(state, many->inputs[0])->twin == one->inputs[0];
    }
    position out;
    if (!find_batch(state, many, &out) || !scales(one->output, many->output, out.axis, state->rows))
        return false;
    for (size_t i = 0; i < many->input_count; i++)
        if (!input_agrees(state, one, many, i, out))
            return false;
    *stride = stride_at(&many->output->shape, out);
    return true;
}

/* A node that mixes rows does no harm unless an output needs its values, not just its shape. */
static void track_node(const proof *state, const nn_node *one, const nn_node *many) {
    track *result = track_of(state, many->base.output);
    for (size_t i = 0; i < many->base.input_count && !result->mixer; i++)
        if (many->base.inputs[i])
            result->mixer = track_of(state, many->base.inputs[i])->mixer;
    if (result->mixer)
        return;
    if (one && nn_nodes_alike(&one->base, &many->base) &&
        follow(state, &one->base, &many->base, &result->stride))
        result->twin = one->base.output;
    else
        result->mixer = many;
}

static nninfer_status check_output(const proof *state, const nninfer_graph *graph,
                                   const nninfer_value *one, const nn_port *port) {
    const nninfer_value *many = &port->value->base;
    const track *known = track_of(state, many);
    if (known->mixer)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the node '%s' mixes rows, or depends on their number",
                       graph->layers[known->mixer->layer].name);
    position at = {many->shape.rank && many->count != one->count ? 0 : -1, 1};
    bool right = many->data ? repeats(one, many, at, state->rows)
                            : known->twin == one && known->stride == stride_at(&many->shape, at) &&
                                  scales(one, many, at.axis, state->rows);
    if (!right || (at.axis == 0 && one->shape.dims[0] != 1))
        return NN_FAIL(NNINFER_ERROR_MODEL, "the output '%s' does not have one entry for each row",
                       port->info.name);
    return NNINFER_OK;
}

nninfer_status nn_onnx_prove_rows(const nninfer_graph *one, nninfer_graph *many, int64_t rows) {
    proof state = {nn_graph_alloc(many, many->value_count, sizeof(track)), rows};
    if (!state.tracks)
        return many->status;
    for (size_t i = 0; i < many->input_count; i++) {
        const nninfer_value *small = &one->inputs[i].value->base;
        const nninfer_value *large = &many->inputs[i].value->base;
        *track_of(&state, large) = (track){small, large->count == small->count ? 0 : small->count};
    }
    for (size_t i = 0; i < many->node_count; i++)
        track_node(&state, i < one->node_count ? one->nodes[i] : NULL, many->nodes[i]);
    for (size_t i = 0; i < many->output_count; i++)
        NN_TRY(check_output(&state, many, &one->outputs[i].value->base, &many->outputs[i]));
    return NNINFER_OK;
}
