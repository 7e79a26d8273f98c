/* Following elements back through views and strided copies. */
#include "layers/strided/strided.h"

#include "layers/strided/slice.h"

/* So that a long chain of copies takes time in step with its length. */
enum { MAX_DEPTH = 32 };

strided_walk strided_merged(const strided_walk *walk) {
    strided_walk result = {.first = walk->first};
    for (int axis = 0; axis < walk->shape.rank; axis++) {
        int64_t size = walk->shape.dims[axis];
        int last = result.shape.rank - 1;
        if (size == 1)
            continue;
        if (last >= 0 && result.strides[last] == size * walk->strides[axis])
            size *= result.shape.dims[last];
        else
            last = result.shape.rank++;
        result.shape.dims[last] = size;
        result.strides[last] = walk->strides[axis];
    }
    return result;
}

bool strided_insert_axis(strided_walk *walk, int axis, int64_t size, int64_t stride) {
    if (walk->shape.rank == NNINFER_MAX_RANK)
        return false;
    for (int later = walk->shape.rank++; later > axis; later--) {
        walk->shape.dims[later] = walk->shape.dims[later - 1];
        walk->strides[later] = walk->strides[later - 1];
    }
    walk->shape.dims[axis] = size;
    walk->strides[axis] = stride;
    return true;
}

strided_walk strided_split_for(const strided_walk *copy, const strided_walk *walk) {
    strided_walk split = *walk, plain = strided_merged(copy), output = strided_dense(&plain.shape);
    for (int along = plain.shape.rank - 2; along >= 0; along--)
        for (int axis = 0; axis < split.shape.rank; axis++) {
            int64_t border = output.strides[along], stride = split.strides[axis];
            int64_t size = split.shape.dims[axis], inner = stride > 0 ? border / stride : 0;
            if (inner > 1 && inner < size && border % stride == 0 && size % inner == 0 &&
                strided_insert_axis(&split, axis, size / inner, border))
                split.shape.dims[++axis] = inner;
        }
    return split;
}

/* Each axis of `walk` must run along one axis of the copy's output, and never pass its end. */
static bool compose(const strided_walk *copy, strided_walk *walk) {
    strided_walk output = strided_dense(&copy->shape), result = {walk->shape};
    int64_t reach[NNINFER_MAX_RANK] = {0};
    result.first = copy->first + nninfer_offset(&copy->shape, copy->strides, walk->first);
    for (int along = 0; along < copy->shape.rank; along++)
        reach[along] = walk->first / output.strides[along] % copy->shape.dims[along];
    for (int axis = 0; axis < walk->shape.rank; axis++) {
        int64_t stride = walk->strides[axis];
        if (walk->shape.dims[axis] == 1 || stride == 0)
            continue;
        int along = 0;
        while (along < copy->shape.rank && output.strides[along] > stride)
            along++;
        int64_t unit = along < copy->shape.rank ? output.strides[along] : 0;
        if (unit == 0 || stride % unit)
            return false;
        int64_t step = stride / unit;
        reach[along] += step * (walk->shape.dims[axis] - 1);
        if (reach[along] >= copy->shape.dims[along])
            return false;
        result.strides[axis] = step * copy->strides[along];
    }
    *walk = result;
    return true;
}

const nninfer_value *strided_trace(const nninfer_value *value, strided_walk *walk) {
    const nninfer_node *node = value->producer;
    if (!node || node->type->stages != strided_stages)
        return node && node->type->view ? node->inputs[0] : NULL;
    if (slice_is_open(node)) /* a walk describes only the capacity */
        return NULL;
    strided_walk copy = strided_walk_of(node);
    copy = strided_merged(&copy);
    return compose(&copy, walk) ? node->inputs[0] : NULL;
}

const nninfer_value *strided_cancel(nninfer_graph *graph, const nninfer_node *node) {
    if (node->type->stages != strided_stages || slice_is_open(node))
        return NULL;
    strided_walk walk = strided_walk_of(node);
    const nninfer_value *from = node->inputs[0];
    for (int depth = 0; from && depth < MAX_DEPTH; depth++, from = strided_trace(from, &walk)) {
        strided_walk plain = strided_merged(&walk);
        if (from->count == node->output->count &&
            (plain.shape.rank == 0 || (plain.shape.rank == 1 && plain.strides[0] == 1)))
            return add_reshape(graph, from, &walk.shape);
    }
    return NULL;
}
