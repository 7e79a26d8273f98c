/* Rotary position embedding: pairs of a head's features turn by an angle that their position has.
 */
#ifndef NN_LAYERS_ATTENTION_ROTARY_H
#define NN_LAYERS_ATTENTION_ROTARY_H

#include "nninfer/layer.h"

typedef struct {
    const nninfer_value *cosines, *sines; /* [batch, positions, pairs], or tables of [any, pairs] */
    const nninfer_value *positions;       /* for tables: [batch, positions] */
    int64_t features;                     /* the first of a head, which turn; 0 means all */
    bool interleaved; /* pairs are neighbours, and not half the features apart */
} rotation;

/* `x` is [batch, positions, heads * size], or [batch, heads, positions, size] whatever `heads`. */
const nninfer_value *rotary_add(nninfer_graph *graph, const nninfer_value *x, int64_t heads,
                                const rotation *turn);

const nninfer_value *rotary_map(nninfer_onnx_node *node);

#endif
