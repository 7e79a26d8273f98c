/* The proof that a model's rows are independent, from its structure alone. */
#ifndef NN_IMPORT_ONNX_ROWS_H
#define NN_IMPORT_ONNX_ROWS_H

#include "core/ir/graph.h"

/* `one` and `many` are the same model, unfinished, for 1 row and for `rows`. Succeeds if `many`
 * does to each row just what `one` does; if not, the message names the node that may mix them. */
nninfer_status nn_onnx_prove_rows(const nninfer_graph *one, nninfer_graph *many, int64_t rows);

#endif
