/* An ONNX file, parsed, with its names resolved and the nodes that matter put in order. */
#ifndef NN_IMPORT_ONNX_SOURCE_H
#define NN_IMPORT_ONNX_SOURCE_H

#include "core/base/arena.h"
#include "core/import/onnx/block.h"
#include "core/import/onnx/parse.h"
#include "core/import/onnx/tensor.h"

typedef struct nn_onnx_source {
    nn_arena arena;
    nn_onnx_origin origin;
    nn_onnx_parser parser;
    NnOnnx__Model *model;
    nn_onnx_block top;
    nn_onnx_name **inputs, **outputs;
    size_t input_count, output_count;
    size_t name_count, step_count, nested_parts; /* of all blocks */
} nn_onnx_source;

/* Keeps the outputs that `options` names, or else all. Close the source even if this fails. */
nninfer_status nn_onnx_open(nn_onnx_source *source, const nn_files *files, const char *path,
                            const nninfer_model_options *options);
void nn_onnx_close(nn_onnx_source *source);

/* Of the step's domain, as its function imports it or else the model. 0 if neither does. */
int64_t nn_onnx_opset(const nn_onnx_source *source, const nn_onnx_step *step);

#endif
