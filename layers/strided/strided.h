/* What the files of the strided copies share, and what rewrites may use of them. */
#ifndef NN_LAYERS_STRIDED_H
#define NN_LAYERS_STRIDED_H

#include "layers/common/sizes.h"
#include "layers/shape/reshape.h"
#include "nninfer/layer.h"

/* As an end of a slice, past every axis; negated, before it. */
#define STRIDED_OPEN_END INT32_MAX

/* Elements of a value, as an array of `shape`: one is at `first` plus its position times `strides`.
 */
typedef struct {
    nninfer_shape shape;
    int64_t strides[NNINFER_MAX_RANK];
    int64_t first;
} strided_walk;

/* The walk that takes every element in its order. */
strided_walk strided_dense(const nninfer_shape *shape);

/* How a transpose, slice or expand walks its input. */
strided_walk strided_walk_of(const nninfer_node *node);

/* Turns a walk of `value` into one of the same elements in what a view or a strided copy made it
 * from, and returns that. NULL if there is none. */
const nninfer_value *strided_trace(const nninfer_value *value, strided_walk *walk);

/* The same walk with as few axes as may be. */
strided_walk strided_merged(const strided_walk *walk);

/* The same walk of a copy's output, with its axes cut where they cross from one of the copy's to
 * the next, so that it can be traced. */
strided_walk strided_split_for(const strided_walk *copy, const strided_walk *walk);

/* Adds an axis before `axis`. False if there is no room. */
bool strided_insert_axis(strided_walk *walk, int axis, int64_t size, int64_t stride);

/* A rewrite: copies of copies, and joins of copies, become one. */
const nninfer_value *strided_merge(nninfer_graph *graph, const nninfer_node *node);

/* A rewrite: copies that leave every element where it was become a view. */
const nninfer_value *strided_cancel(nninfer_graph *graph, const nninfer_node *node);

/* A rewrite: layers that take each line alone skip those that a later slice drops. */
const nninfer_value *slice_first(nninfer_graph *graph, const nninfer_node *node);

/* Swaps `axis` and the one after it. */
static inline const nninfer_value *add_swap(nninfer_graph *graph, const nninfer_value *x,
                                            int axis) {
    int64_t perm[NNINFER_MAX_RANK];
    for (int i = 0; i < x->shape.rank; i++)
        perm[i] = i + (i == axis) - (i == axis + 1);
    return nninfer_add_node(
        graph, "transpose", NNINFER_INPUTS(x),
        NNINFER_SETTINGS({.name = "perm", .list = perm, .length = (size_t)x->shape.rank}));
}

extern const nninfer_stage *const strided_stages[];

/* For a transpose: the input's axis that becomes `axis`. */
int strided_source_axis(const nninfer_node *node, int axis);

/* Defines FIRST, where a copy starts in its input. */
void strided_define_first(const nninfer_node *node, nninfer_macros *macros);

extern const nninfer_onnx_operator transpose_onnx[], slice_onnx[], expand_onnx[];

#endif
