/* Views: the same elements under another shape. */
#include "layers/common/sizes.h"
#include "layers/common/unsigned.h"
#include "layers/shape/reshape.h"

static nninfer_status infer_reshape(const nninfer_node *node, nninfer_type *type,
                                    nninfer_shape *shape) {
    const nninfer_setting *sizes = &node->settings[0];
    if (sizes->length > NNINFER_MAX_RANK)
        return nninfer_fail(NNINFER_ERROR_MODEL, "a shape has at most %d axes, not %zu",
                            NNINFER_MAX_RANK, sizes->length);
    int open = -1;
    *shape = (nninfer_shape){.rank = (int)sizes->length};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (sizes->list[axis] == -1 && open >= 0)
            return nninfer_fail(NNINFER_ERROR_MODEL, "only one size of a shape may be -1");
        open = sizes->list[axis] == -1 ? axis : open;
        shape->dims[axis] = open == axis ? 1 : sizes->list[axis];
    }
    int64_t count = node->inputs[0]->count, known = nninfer_shape_count(shape);
    if (open >= 0)
        shape->dims[open] = known > 0 && count % known == 0 ? count / known : -1;
    return NNINFER_OK; /* core compares the counts */
}

/* Core has found where the open sizes went. A shape that was given as sizes must say the same; one
 * of plain numbers, as from a rewrite, describes the capacity. */
static bool check_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    const nninfer_setting *given = &node->settings[0];
    for (size_t axis = 0; given->sizes && axis < given->length; axis++) {
        if (given->list[axis] == -1) {
            nninfer_size_equal(given->sizes[axis], (nninfer_size){-1});
        } else if (given->sizes[axis].formula && sizes[axis].formula) {
            nninfer_size_equal(given->sizes[axis], sizes[axis]);
        } else {
            nninfer_size_fix(given->sizes[axis]);
            nninfer_size_fix(sizes[axis]);
        }
    }
    return true;
}

/* A reshape that undoes the one before it would hide the value from other rewrites. */
static const nninfer_value *drop_round_trip(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_node *before = node->type->view ? node->inputs[0]->producer : NULL;
    return before && before->type->view &&
                   nninfer_shape_equal(&before->inputs[0]->shape, &node->output->shape)
               ? before->inputs[0]
               : NULL;
}

static const nninfer_value *sample_reshape(nninfer_graph *graph, const nninfer_value *x) {
    return add_reshape(graph, x, &(nninfer_shape){2, {1, -1}});
}

static const nninfer_layer_type reshape_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "reshape",
    .help = "The same elements under another shape",
    .attributes =
        (const nninfer_attribute[]){
            {"shape", NNINFER_ATTRIBUTE_INTS, "the new sizes; one may be -1, for what is left",
             .required = true, .min = -1, .max = 1 << 30, .takes_sizes = 1},
            {0},
        },
    TAKES_UINT64, /* or what orders its result would take that as signed */
    .infer = infer_reshape,
    .infer_sizes = check_sizes,
    .view = true,
    .rewrites = NNINFER_REWRITES({"drop_reshapes", drop_round_trip, NNINFER_PHASE_SIMPLIFY}),
    .sample = sample_reshape,
};

static nninfer_status infer_flatten(const nninfer_node *node, nninfer_type *type,
                                    nninfer_shape *shape) {
    *shape = (nninfer_shape){1, {node->inputs[0]->count}};
    return NNINFER_OK;
}

static const nninfer_layer_type flatten_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "flatten",
    .help = "All the elements of a row as one vector",
    .infer = infer_flatten,
    .infer_sizes = check_sizes,
    .view = true,
};

const nninfer_layer_type *const shape_types_layers[] = {&reshape_type, &flatten_type, NULL};
