/* A list of nodes with its own names: the model's graph, a graph in an attribute, or the body of a
 * function at one call. Names are resolved, and the nodes that matter are put in order. */
#ifndef NN_IMPORT_ONNX_BLOCK_H
#define NN_IMPORT_ONNX_BLOCK_H

#include "core/import/onnx/schema.pb-c.h"
#include "nninfer/nninfer.h"

typedef struct nn_onnx_name {
    const char *name;
    size_t id;                   /* among the names of all blocks */
    NnOnnx__Tensor *initializer; /* exactly one of these three defines it */
    const NnOnnx__Port *input;
    struct nn_onnx_step *producer;
    const NnOnnx__Port *optional; /* the input whose default the initializer is */
    const NnOnnx__Port *output;   /* its declaration, if it is an output of the model */
    size_t readers;               /* among the needed nodes and the requested outputs */
    bool left_out;                /* an input of a function, by its call */
} nn_onnx_name;

typedef struct nn_onnx_step {
    NnOnnx__Node *proto;
    struct nn_onnx_block *block;
    size_t id;                        /* among the steps of all blocks */
    const char *label;                /* the node's name, or else its first output's */
    nn_onnx_name **inputs, **outputs; /* NULL where left out */
    nn_onnx_name **captures;          /* the names of its block or beyond that `nested` read */
    size_t capture_count;
    struct nn_onnx_block *nested; /* the first of its graphs, and its function's body */
    bool needed, placed;
    /* While the steps are put in order: the reader that waits for this one, and how far it got. */
    struct nn_onnx_step *waiting;
    size_t inputs_placed;
} nn_onnx_step;

typedef struct nn_onnx_block {
    const NnOnnx__Graph *proto;
    nn_onnx_step *owner;              /* NULL for the model's graph */
    const char *attribute;            /* of the owner; NULL unless it is such a graph */
    const NnOnnx__Function *function; /* the innermost that it is part of, or NULL */
    const nn_onnx_step *call;         /* of that function */
    struct nn_onnx_block *next;       /* of the same owner */
    nn_onnx_name *names;              /* sorted */
    nn_onnx_name **inputs, **outputs; /* one for each port, unless it is the model's graph */
    nn_onnx_step *nodes;              /* in the file's order */
    nn_onnx_step **steps;             /* those that the outputs need, producers first */
    size_t name_count, step_count, depth;
    size_t parts; /* its nodes, names and attributes: a measure of the work to map it */
} nn_onnx_block;

struct nn_onnx_source;

/* Gives a block that has its `proto` its names and nodes. */
nninfer_status nn_onnx_block_index(struct nn_onnx_source *source, nn_onnx_block *block);

/* Finds the steps that `outputs` need, with all blocks within them. Any output may be NULL. */
nninfer_status nn_onnx_block_order(struct nn_onnx_source *source, nn_onnx_block *block,
                                   nn_onnx_name *const *outputs, size_t count);

/* NULL unless this very block defines it. */
nn_onnx_name *nn_onnx_find(const nn_onnx_block *block, const char *name);

/* A step's inputs, and then its captures. */
static inline nn_onnx_name *nn_onnx_operand(const nn_onnx_step *step, size_t index) {
    size_t inputs = step->proto->n_inputs;
    return index < inputs ? step->inputs[index] : step->captures[index - inputs];
}

#endif
