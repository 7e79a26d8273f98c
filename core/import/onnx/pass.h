/* One pass over an ONNX model's nodes, which adds them to a graph. */
#ifndef NN_IMPORT_ONNX_PASS_H
#define NN_IMPORT_ONNX_PASS_H

#include "core/import/onnx/problems.h"
#include "core/import/onnx/sizes.h"
#include "core/ir/graph.h"

/* What a name stands for in one pass. */
typedef struct {
    const nninfer_value *value; /* NULL until it is made */
    bool poisoned; /* it depends on something unsupported, and its value is only a guess */
} nn_onnx_binding;

typedef struct {
    nn_onnx_source *source;
    nninfer_graph *graph;
    nn_onnx_binding *bindings; /* by a name's id */
    bool *done;                /* by a step's id */
    bool sizes_are_guesses;    /* the pass serves only to find problems */
    nninfer_strategy strategy; /* of the layers that are added now */
    nn_onnx_problems problems;
    uint64_t plugins; /* a hash of what mappings made that know nothing of open sizes, or 0 */
    size_t draws;     /* how many nodes so far are random */
} nn_onnx_pass;

/* Reads the weights, and evaluates the nodes that depend on no input. */
nninfer_status nn_onnx_pass_begin(nn_onnx_pass *pass, nn_onnx_source *source, nninfer_graph *graph);

/* Starts a pass in an empty graph where `begun` stands, sharing its constants. */
nninfer_status nn_onnx_pass_fork(nn_onnx_pass *pass, const nn_onnx_pass *begun,
                                 nninfer_graph *graph);

/* Adds the inputs with these shapes, the other nodes, and the outputs. What cannot be done is no
 * failure: it goes in `problems`, and then the graph gets no outputs. */
nninfer_status nn_onnx_pass_finish(nn_onnx_pass *pass, const nn_onnx_sizes *sizes);

#endif
