/* For types with a vector that has one number for each feature, or channel, of their input. */
#ifndef NN_LAYERS_SHAPE_FEATURES_H
#define NN_LAYERS_SHAPE_FEATURES_H

#include "layers/shape/reshape.h"
#include "nninfer/layer.h"

#include <math.h>

#define FEATURES_AXIS_ROW \
    { \
        "axis", NNINFER_ATTRIBUTE_INT, \
            "the features' axis; by default the last, unless another has its size", \
            .preset = NAN, .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1 \
    }

static inline int64_t features_axis(double setting) {
    return isnan(setting) ? -1 : (int64_t)setting;
}

/* For `infer`. Convolution has its channels first, so the last axis is never assumed where the
 * vector would fit another too. */
static inline nninfer_status features_check(const nninfer_node *node, size_t input,
                                            double setting) {
    const nninfer_shape *shape = &node->inputs[0]->shape;
    const nninfer_value *vector = node->inputs[input];
    int axis = 0;
    nninfer_status status = nninfer_resolve_axis(shape, features_axis(setting), &axis);
    if (status != NNINFER_OK)
        return status;
    if (vector->shape.rank != 1 || vector->count != shape->dims[axis])
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "the %s of %s is %s, not a vector for axis %d of %s; after a layer "
                            "with its channels first, say `axis: 0`",
                            node->type->operands[input].name, node->type->name,
                            nninfer_shape_text(&vector->shape).text, axis,
                            nninfer_shape_text(shape).text);
    for (int other = 0; isnan(setting) && vector->count > 1 && other < axis; other++)
        if (shape->dims[other] == vector->count)
            return nninfer_fail(NNINFER_ERROR_MODEL,
                                "the %s of %s fits two axes of %s; say `axis: %d` if the channels "
                                "are first, or `axis: -1`",
                                node->type->operands[input].name, node->type->name,
                                nninfer_shape_text(shape).text, other);
    return NNINFER_OK;
}

/* The vector, shaped to broadcast along that axis of input 0. */
static inline const nninfer_value *add_features(nninfer_graph *graph, const nninfer_node *node,
                                                size_t input, double setting) {
    int axis = (int)features_axis(setting);
    nninfer_shape shape = {axis < 0 ? -axis : node->inputs[0]->shape.rank - axis, {-1}};
    for (int later = 1; later < shape.rank; later++)
        shape.dims[later] = 1;
    return add_reshape(graph, node->inputs[input], &shape);
}

#endif
