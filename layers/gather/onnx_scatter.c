/* The ONNX operators that scatter. */
#include "layers/common/onnx.h"
#include "layers/gather/onnx.h"
#include "layers/gather/ramp.h"
#include "layers/gather/scatter.h"

enum { DATA, INDICES, UPDATES };
enum { SCATTER_MEAN = SCATTER_MIN + 1 };

static int read_reduction(nninfer_onnx_node *node) {
    static const char *const names[] = {"none", "add", "mul", "max", "min", "mean", NULL};
    return onnx_choice(node, "reduction", names, SCATTER_NONE);
}

static const nninfer_value *add_scatter(nninfer_graph *graph, const nninfer_value *x,
                                        const nninfer_value *indices, const nninfer_value *updates,
                                        int axis, int reduction) {
    return nninfer_add_node(graph, "scatter", NNINFER_INPUTS(x, indices, updates),
                            NNINFER_SETTINGS({"axis", axis}, {"reduction", reduction}));
}

static const nninfer_value *add_ones_like(nninfer_graph *graph, const nninfer_value *x) {
    open_shape shape = open_shape_of(x);
    return add_shaped(graph, "expand", add_cast(graph, add_int64(graph, 1), x->type), &shape);
}

/* A mean counts the element that was there, and rounds integers down. */
static const nninfer_value *add_reduced(nninfer_graph *graph, const nninfer_value *x,
                                        const nninfer_value *indices, const nninfer_value *updates,
                                        int axis, int reduction) {
    if (reduction != SCATTER_MEAN)
        return add_scatter(graph, x, indices, updates, axis, reduction);
    if (!x || !updates)
        return NULL;
    const nninfer_value *sum = add_scatter(graph, x, indices, updates, axis, SCATTER_ADD);
    const nninfer_value *count = add_scatter(graph, add_ones_like(graph, x), indices,
                                             add_ones_like(graph, updates), axis, SCATTER_ADD);
    if (x->type != NNINFER_FLOAT32)
        sum = add_binary(graph, "sub", sum, add_binary(graph, "mod", sum, count));
    return add_binary(graph, "div", sum, count);
}

static const nninfer_value *map_scatter_elements(nninfer_onnx_node *node) {
    const nninfer_value *const *in = node->inputs;
    int axis = nninfer_onnx_axis(node, in[DATA]->shape.rank, nninfer_onnx_int(node, "axis", 0));
    return add_reduced(node->graph, in[DATA], in[INDICES], in[UPDATES], axis, read_reduction(node));
}

/* The indices of one axis among constant tuples, with a last axis of 1. NULL if unknown. */
static const nninfer_value *tuple_part(nninfer_graph *graph, const nninfer_value *tuples,
                                       int part) {
    const nninfer_node *joined = nninfer_origin(tuples);
    int64_t length = nninfer_width(tuples);
    if (length == 1)
        return tuples;
    if (!nninfer_is_open(tuples))
        return nninfer_add_node(
            graph, "gather",
            NNINFER_INPUTS(tuples,
                           nninfer_add_sizes(graph, &(nninfer_shape){1, {1}}, &NUMBER(part))),
            NNINFER_SETTINGS({"axis", -1}));
    bool by_parts = is_a(joined, "concat") && joined->input_count == (size_t)length;
    for (size_t i = 0; by_parts && i < joined->input_count; i++)
        by_parts = nninfer_width(joined->inputs[i]) == 1;
    return by_parts ? joined->inputs[part] : NULL;
}

static int next_long_axis(const nninfer_shape *shape, int axis) {
    while (axis < shape->rank && shape->dims[axis] == 1)
        axis++;
    return axis;
}

/* Exporters write x[a:b, c] = y with a tuple for every position of the slice. Each index then
 * stays the same, or rises along the next axis of the tuples. NULL if they are not so. */
static const nninfer_value *assign_slice(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[DATA], *tuples = node->inputs[INDICES];
    nninfer_size starts[NNINFER_MAX_RANK];
    int64_t steps[NNINFER_MAX_RANK];
    nninfer_shape shape = x->shape, outer = tuples->shape;
    int length = (int)outer.dims[--outer.rank], along = next_long_axis(&outer, 0);
    for (int i = 0; i < length; i++) {
        const nninfer_value *part = tuple_part(node->graph, tuples, i);
        ramp line;
        if (!part || !ramp_of(part, &line))
            return NULL;
        nninfer_size count = NUMBER(1), size = nninfer_size_of(x, i);
        steps[i] = 1;
        for (int axis = 0; axis < outer.rank; axis++) {
            if (outer.dims[axis] == 1 || same_size(line.steps[axis], NUMBER(0)))
                continue;
            if (axis != along || count.value > 1 || line.steps[axis].formula ||
                line.steps[axis].value < 1 || line.steps[axis].value > size.value)
                return NULL;
            count = nninfer_size_of(tuples, axis);
            steps[i] = line.steps[axis].value;
            along = next_long_axis(&outer, along + 1);
        }
        if (line.start.value < -size.value || line.start.value >= size.value)
            return NULL;
        starts[i] = nninfer_size_less(line.start, NUMBER(0)) ? nninfer_size_add(line.start, size)
                                                             : line.start;
        nninfer_size reach = nninfer_size_mul(size_plus(count, -1), NUMBER(steps[i]));
        if (!nninfer_size_less(nninfer_size_add(starts[i], reach), size))
            return NULL;
        shape.dims[i] = count.value;
    }
    if (along < outer.rank)
        return NULL;
    return nninfer_add_node(
        node->graph, "slice_scatter",
        NNINFER_INPUTS(x, add_reshape(node->graph, node->inputs[UPDATES], &shape)),
        NNINFER_SETTINGS({"starts", .sizes = starts, .length = (size_t)length},
                         {"steps", .list = steps, .length = (size_t)length}));
}

static const nninfer_value *map_scatter_nd(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[DATA], *tuples = node->inputs[INDICES];
    const nninfer_value *updates = node->inputs[UPDATES];
    int reduction = read_reduction(node), rank = x->shape.rank, outer = tuples->shape.rank - 1;
    int64_t length = nninfer_size_fix(open_width(tuples));
    bool fits =
        rank && outer >= 0 && length <= rank && updates->shape.rank == outer + rank - length;
    for (int axis = 0; fits && axis < updates->shape.rank; axis++)
        fits = updates->shape.dims[axis] ==
               (axis < outer ? tuples->shape.dims[axis] : x->shape.dims[axis - outer + length]);
    if (!fits)
        return nninfer_graph_fail(graph, "its indices and updates do not suit the shape %s",
                                  nninfer_shape_text(&x->shape).text);
    if (!updates->count)
        return x;
    const nninfer_value *y = tuples->data && reduction == SCATTER_NONE ? assign_slice(node) : NULL;
    if (y)
        return y;
    int64_t count = nninfer_shape_span(&tuples->shape, 0, outer), width = updates->count / count;
    open_shape whole = {2, {open_span(tuples, 0, outer), {1}}};
    const nninfer_value *indices =
        length ? add_reshape(graph, gather_flatten_tuples(graph, x, 0, tuples),
                             &(nninfer_shape){2, {count, 1}})
               : add_shaped(graph, "expand", add_int64(graph, 0), &whole);
    y = add_reduced(graph, add_reshape(graph, x, &(nninfer_shape){2, {-1, width}}), indices,
                    add_reshape(graph, updates, &(nninfer_shape){2, {count, width}}), 0, reduction);
    return add_reshape(graph, y, &x->shape);
}

static const nninfer_value *map_tensor_scatter(nninfer_onnx_node *node) {
    static const char *const modes[] = {"linear", "circular", NULL};
    nninfer_graph *graph = node->graph;
    const nninfer_value *cache = node->inputs[0], *update = node->inputs[1];
    const nninfer_value *starts = nninfer_onnx_input(node, 2);
    int rank = cache->shape.rank;
    int axis = nninfer_onnx_axis(node, rank, nninfer_onnx_int(node, "axis", -2));
    if (!axis || update->shape.rank != rank)
        return nninfer_graph_fail(graph, "its axis and update do not suit a cache of %s",
                                  nninfer_shape_text(&cache->shape).text);
    nninfer_shape batch = {rank, {-1, 1, 1, 1, 1, 1, 1, 1}};
    open_shape along = {rank - axis, {nninfer_size_of(update, axis)}};
    for (int i = 1; i < along.rank; i++)
        along.of[i] = NUMBER(1);
    starts = add_reshape(graph, starts ? starts : add_int64(graph, 0), &batch);
    const nninfer_value *indices = add_binary(graph, "add", starts, add_ramp(graph, &along, 1));
    if (onnx_choice(node, "mode", modes, 0))
        indices = add_binary(graph, "mod", indices, add_size(graph, nninfer_size_of(cache, axis)));
    return add_scatter(graph, cache, indices, update, axis, SCATTER_NONE);
}

const nninfer_onnx_operator scatter_onnx[] = {
    {"Scatter", map_scatter_elements, .inputs = 3},
    {"ScatterElements", map_scatter_elements, .inputs = 3},
    {"ScatterND", map_scatter_nd, .inputs = 3},
    {"TensorScatter", map_tensor_scatter, .inputs = 2},
    {0},
};
