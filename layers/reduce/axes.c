/* Which axes a reduction removes, and how it walks its input. */
#include "layers/reduce/reduce.h"

#include <stdio.h>

static size_t axis_count(const nninfer_node *node) {
    return (size_t)nninfer_max(1, (int64_t)node->settings[REDUCE_AXES].length);
}

static int64_t axis_at(const nninfer_node *node, size_t index) {
    const nninfer_setting *axes = &node->settings[REDUCE_AXES];
    if (node->type->attributes[REDUCE_AXES].kind == NNINFER_ATTRIBUTE_INT)
        return (int64_t)axes->number;
    return axes->length ? axes->list[index] : -1;
}

static bool is_reduced(const nninfer_node *node, int axis) {
    for (size_t i = 0; i < axis_count(node); i++)
        if (axis_at(node, i) == axis || axis_at(node, i) == axis - node->inputs[0]->shape.rank)
            return true;
    return false;
}

nninfer_status reduce_infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    int resolved = 0;
    for (size_t i = 0; i < axis_count(node); i++)
        if (nninfer_resolve_axis(from, axis_at(node, i), &resolved))
            return NNINFER_ERROR_MODEL;
    *shape = (nninfer_shape){0};
    for (int axis = 0; axis < from->rank; axis++)
        if (!is_reduced(node, axis))
            shape->dims[shape->rank++] = from->dims[axis];
        else if (node->settings[REDUCE_KEEPDIMS].number != 0)
            shape->dims[shape->rank++] = 1;
    return NNINFER_OK;
}

int reduce_pass_axis(const nninfer_node *node, size_t input, int axis) {
    int removed = 0;
    for (int before = 0; before < axis; before++)
        removed += is_reduced(node, before) && node->settings[REDUCE_KEEPDIMS].number == 0;
    return is_reduced(node, axis) ? -1 : axis - removed;
}

bool reduce_bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return is_reduced(node, axis);
}

/* Axes that follow each other in memory merge, so that a dense run shows as one stride of 1. */
static void extend(reduce_walk *walk, int64_t size, int64_t stride) {
    int last = walk->shape.rank - 1;
    if (last >= 0 && walk->strides[last] == size * stride)
        size *= walk->shape.dims[last];
    else
        last = walk->shape.rank++;
    walk->shape.dims[last] = size;
    walk->strides[last] = stride;
}

reduce_layout reduce_layout_of(const nninfer_node *node) {
    const nninfer_shape *from = &node->inputs[0]->shape;
    reduce_layout layout = {0};
    for (int axis = 0; axis < from->rank; axis++)
        if (from->dims[axis] != 1)
            extend(is_reduced(node, axis) ? &layout.summed : &layout.kept, from->dims[axis],
                   nninfer_shape_span(from, axis + 1, from->rank));
    layout.terms = nninfer_shape_count(&layout.summed.shape);
    return layout;
}

void reduce_define_layout(const nninfer_node *node, nninfer_macros *macros) {
    reduce_layout layout = reduce_layout_of(node);
    char name[16], product[16 * NNINFER_MAX_RANK] = "";
    bool padded = false;
    for (int axis = 0, used = 0; axis < node->inputs[0]->shape.rank; axis++) {
        if (!is_reduced(node, axis))
            continue;
        (void)snprintf(name, sizeof name, "SIZE%d", axis);
        padded |= nninfer_define_size(macros, name, node->inputs[0], axis);
        used += snprintf(product + used, sizeof product - (size_t)used, " * %s", name);
    }
    if (padded)
        nninfer_define_inside(macros, "INSIDE", node->inputs[0]);
    nninfer_define(macros, "COUNTS(k)", padded ? "INSIDE(TERM_AT(k))" : "1");
    nninfer_define(macros, "COUNTED", "(1%s)", product);
    nninfer_define_int(macros, "TERMS", layout.terms);
    nninfer_define_offset(macros, "FIRST_AT", &layout.kept.shape, layout.kept.strides);
    nninfer_define_offset(macros, "TERM_AT", &layout.summed.shape, layout.summed.strides);
}
