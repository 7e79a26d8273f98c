/* Checking what a model works out from its number of rows, beyond the two that were imported. */
#ifndef NN_IMPORT_ONNX_COUNTS_H
#define NN_IMPORT_ONNX_COUNTS_H

#include "core/import/onnx/pass.h"

/* `one` was finished for 1 row and `many` for `rows`. Evaluates again, for other numbers, each node
 * that computes constants from them, and fails with NNINFER_ERROR_MODEL if a result neither
 * stays as it is nor grows in step: rows / 5000, say. */
nninfer_status nn_onnx_check_counts(const nn_onnx_pass *one, const nn_onnx_pass *many,
                                    int64_t rows);

#endif
