/* The shapes of an ONNX model's inputs, from what the file declares and the caller's hints. */
#ifndef NN_IMPORT_ONNX_SIZES_H
#define NN_IMPORT_ONNX_SIZES_H

#include "core/import/onnx/source.h"
#include "core/ir/open.h"

typedef struct {
    const char *name;
    nninfer_shape shape;                   /* -1 where nothing has given the size */
    nninfer_size sizes[NNINFER_MAX_RANK];  /* what nn_onnx_sizes_open fills */
    bool open[NNINFER_MAX_RANK];           /* where calls may differ, the batch axis aside */
    const char *symbols[NNINFER_MAX_RANK]; /* NULL where the file fixes the size; "" if unnamed */
    bool batched;                          /* its first axis may count rows */
} nn_onnx_input;

typedef struct {
    nn_onnx_input *inputs;
    nninfer_shape *shapes; /* what nn_onnx_sizes_choose fills */
    size_t count;
    int64_t fixed_batch;          /* if the file fixes every first axis at one size above 1 */
    int64_t guess;                /* for the sizes that are still open, or 0 */
    bool open_batch;              /* if it leaves a first axis open */
    const nn_onnx_input *doubled; /* NULL, or the one whose length is twice that */
} nn_onnx_sizes;

/* A decoder's mask is as long as its cache and its new positions together. This sets `doubled` to
 * the next input that might be one. False if none is left. */
bool nn_onnx_sizes_double_next(nn_onnx_sizes *sizes);

nninfer_status nn_onnx_sizes_read(nn_onnx_sizes *sizes, nn_onnx_source *source,
                                  const nninfer_model_options *options);

/* Why the first axes cannot be taken as one batch of rows, or NULL if they may. */
const char *nn_onnx_batch_obstacle(const nn_onnx_sizes *sizes);

/* Fills `shapes`, with `rows` on the batch axes unless it is 0. If a size stays open it becomes 1,
 * and this fails with a message that names it. */
nninfer_status nn_onnx_sizes_choose(nn_onnx_sizes *sizes, int64_t rows);

/* Fills the inputs' `sizes` from `shapes`, with a symbol of the graph for each that is open. With
 * `by_rows`, batch axes get none. */
void nn_onnx_sizes_open(nn_onnx_sizes *sizes, nninfer_graph *graph, bool by_rows);

/* Puts `rows` on the batch axes, in both. */
void nn_onnx_sizes_set_rows(nn_onnx_sizes *sizes, nninfer_size rows);

#endif
