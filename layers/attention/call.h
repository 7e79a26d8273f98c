/* Attention as the ONNX operators ask for it, on [batch, positions, heads * size]. It becomes the
 * layer where that can take it, and else products around a softmax. */
#ifndef NN_LAYERS_ATTENTION_CALL_H
#define NN_LAYERS_ATTENTION_CALL_H

#include "layers/attention/attention.h"

typedef struct {
    nninfer_graph *graph;
    const nninfer_value *inputs[ATTENTION_OPERANDS];
    int64_t heads, kv_heads;
    float scale, softcap; /* as the layer's */
    bool causal;
} attention_call;

/* Whether the query, key and value are there, and divide into the heads. Else it fails the graph.
 * The other functions count on it. */
bool attention_check(const attention_call *call);

/* Hides the keys where `seen` is false, besides those that are hidden. */
void attention_mask(attention_call *call, const nninfer_value *seen);

/* Hides the keys from `counts` on, which has an integer for each of the batch. */
void attention_mask_counts(attention_call *call, const nninfer_value *counts);

/* Hides the keys more than `left` before a query's own, or more than `right` after it; -1 hides
 * none. `first`, an int64 or one for each of the batch, is the first query's own key. NULL means 0.
 */
void attention_mask_window(attention_call *call, const nninfer_value *first, int64_t left,
                           int64_t right);

/* As ONNX's qk_matmul_output_mode numbers them. */
typedef enum { SCORES_SCALED, SCORES_CAPPED, SCORES_MASKED, SCORES_WEIGHTS } attention_scores;

/* [batch, heads, queries, keys] */
const nninfer_value *attention_add_scores(const attention_call *call, attention_scores which);

const nninfer_value *attention_add(const attention_call *call);

#endif
