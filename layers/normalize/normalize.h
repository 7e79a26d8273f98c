/* What the files of the normalising layers share. */
#ifndef NN_LAYERS_NORMALIZE_H
#define NN_LAYERS_NORMALIZE_H

#include "layers/common/nodes.h"

enum { NORM_X, NORM_WEIGHT, NORM_BIAS, NORM_MEAN, NORM_VARIANCE };

extern const nninfer_layer_type softmax_type, log_softmax_type, layer_norm_type, rms_norm_type,
    batch_norm_type, group_norm_type;

/* lines.c: for the types that work on each line of the last axis. */
extern const nninfer_stage *const normalize_stages[];
nninfer_status normalize_infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape);

/* batch_norm.c: batch_norm over `inputs`, in its order, as plain arithmetic. */
const nninfer_value *normalize_spell_batch_norm(nninfer_graph *graph,
                                                const nninfer_value *const *inputs, double epsilon);

/* chains.c */
const nninfer_value *normalize_find_rms_norm(nninfer_graph *graph, const nninfer_node *node);
const nninfer_value *normalize_find_layer_norm(nninfer_graph *graph, const nninfer_node *node);

/* onnx.c */
const nninfer_value *normalize_map_softmax(nninfer_onnx_node *node);
const nninfer_value *normalize_map_norm(nninfer_onnx_node *node);
const nninfer_value *normalize_map_batch_norm(nninfer_onnx_node *node);

#define NORMALIZE_EPSILON_ROW \
    { \
        "epsilon", NNINFER_ATTRIBUTE_FLOAT, "added under the square root", .preset = 1e-5, \
                                                                           .max = 1e30 \
    }
#define NORMALIZE_EPSILON ((const nninfer_attribute[]){NORMALIZE_EPSILON_ROW, {0}})

static inline const nninfer_value *add_norm(nninfer_graph *graph, const char *type,
                                            const nninfer_value *x, double epsilon) {
    return nninfer_add_node(graph, type, &x, 1, NNINFER_SETTINGS({"epsilon", .number = epsilon}));
}

#endif
