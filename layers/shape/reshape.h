/* A shorthand for the families that build on reshape. */
#ifndef NN_LAYERS_SHAPE_RESHAPE_H
#define NN_LAYERS_SHAPE_RESHAPE_H

#include "nninfer/graph.h"

static inline const nninfer_value *add_reshape(nninfer_graph *graph, const nninfer_value *x,
                                               const nninfer_shape *shape) {
    return nninfer_add_node(
        graph, "reshape", NNINFER_INPUTS(x),
        NNINFER_SETTINGS({.name = "shape", .list = shape->dims, .length = (size_t)shape->rank}));
}

#endif
