/* Whether a model's rows are independent. The proof is its import with a symbol for their number:
 * the batch must pass through every node that an output needs, under no condition. */
#ifndef NN_IMPORT_ONNX_ROWS_H
#define NN_IMPORT_ONNX_ROWS_H

#include "core/ir/open.h"

/* Fails with the reason why not. Otherwise `batched` says which outputs have an entry for each row.
 * If the file has a `fixed` number of rows, conditions need hold only for that and for one. */
nninfer_status nn_onnx_check_rows(nninfer_graph *graph, bool fixed, bool *batched);

/* A plugin's mapping may compute anything from the number of rows. This adds to `hash` what one has
 * made since there were `values` values, as it would be for one row. */
uint64_t nn_onnx_hash_additions(const nninfer_graph *graph, size_t values, uint64_t hash);

#endif
