/* An ONNX file, parsed, with its names resolved and the nodes that matter put in order. */
#ifndef NN_IMPORT_ONNX_SOURCE_H
#define NN_IMPORT_ONNX_SOURCE_H

#include "core/base/arena.h"
#include "core/import/onnx/tensor.h"

typedef struct nn_onnx_name {
    const char *name;
    size_t id;                   /* its place in the source's `names` */
    NnOnnx__Tensor *initializer; /* exactly one of these three defines it */
    const NnOnnx__Port *input;
    struct nn_onnx_step *producer;
    const NnOnnx__Port *optional; /* the input whose default the initializer is */
    size_t readers;               /* among the needed nodes and the requested outputs */
    int64_t cast_to;              /* the ONNX type that all of them cast it to, or else 0 */
} nn_onnx_name;

typedef struct nn_onnx_step {
    NnOnnx__Node *proto;
    const char *label;                /* the node's name, or else its first output's */
    nn_onnx_name **inputs, **outputs; /* NULL where left out */
    bool needed, placed;
    /* While the steps are put in order: the reader that waits for this one, and how far it got. */
    struct nn_onnx_step *waiting;
    size_t inputs_placed;
} nn_onnx_step;

typedef struct {
    nn_arena arena;
    nn_onnx_origin origin;
    NnOnnx__Model *model;
    nn_onnx_name *names; /* sorted */
    nn_onnx_name **inputs, **outputs;
    nn_onnx_step **steps; /* those that the outputs need, producers first */
    size_t name_count, input_count, output_count, step_count;
} nn_onnx_source;

/* Keeps the outputs that `options` names, or else all. Close the source even if this fails. */
nninfer_status nn_onnx_open(nn_onnx_source *source, const char *path,
                            const nninfer_model_options *options);
void nn_onnx_close(nn_onnx_source *source);

/* NULL if nothing defines it. */
nn_onnx_name *nn_onnx_find(const nn_onnx_source *source, const char *name);

/* "" for the standard domain, however it is spelt. */
const char *nn_onnx_domain(const char *domain);

/* 0 if the model does not import the domain. */
int64_t nn_onnx_opset(const nn_onnx_source *source, const char *domain);

#endif
