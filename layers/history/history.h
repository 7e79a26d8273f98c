/* What the files of this family share. */
#ifndef NN_LAYERS_HISTORY_H
#define NN_LAYERS_HISTORY_H

#include "layers/common/axes.h"
#include "layers/strided/slice.h"

extern const nninfer_layer_type last_position_type;

/* find.c */
const nninfer_value *history_find(nninfer_graph *graph, const nninfer_node *node);

#endif
