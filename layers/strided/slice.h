/* Which positions a slice takes of each axis. */
#ifndef NN_LAYERS_STRIDED_SLICE_H
#define NN_LAYERS_STRIDED_SLICE_H

#include "layers/common/sizes.h"

typedef struct {
    int64_t start, step;
    nninfer_size length;
} slice_range;

static inline int64_t item_or(const nninfer_setting *setting, int index, int64_t preset) {
    return (size_t)index < setting->length ? setting->list[index] : preset;
}

/* For a node of this family. */
static inline bool is_slice(const nninfer_node *node) { return !strcmp(node->type->name, "slice"); }

slice_range slice_range_of(const nninfer_node *node, int axis);

/* As the settings have it, which may count from the end. */
nninfer_size slice_given_start(const nninfer_node *node, int axis);
bool slice_axis_start_moves(const nninfer_node *node, int axis);

/* Whether it is a slice of which calls differ in what is taken; and in where that starts. */
bool slice_is_open(const nninfer_node *node);
bool slice_start_moves(const nninfer_node *node);

/* For the descriptor. */
nninfer_status slice_infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape);
int slice_pass_axis(const nninfer_node *node, size_t input, int axis);
bool slice_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes);

#endif
