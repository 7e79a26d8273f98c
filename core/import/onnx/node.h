/* A node as the loader sees it while its mapping runs. The public struct is the first member. */
#ifndef NN_IMPORT_ONNX_NODE_H
#define NN_IMPORT_ONNX_NODE_H

#include "core/import/onnx/pass.h"

typedef struct {
    bool read;
    const nninfer_value *constant;
} nn_onnx_attribute_use;

typedef struct {
    nninfer_onnx_node base;
    const nn_onnx_step *step;
    nn_onnx_pass *pass;
    const nn_onnx_block *last_block; /* that it added */
    bool poisoned;                   /* an input is only a guess */
    bool reported;    /* the graph's failure is that of a nested block, which has noted why */
    bool runs_once;   /* so it may take the file's tensors rather than copy them */
    bool unsupported; /* the graph's failure came from nninfer_onnx_unsupported */
    bool has_named_type;
    nninfer_type named_type; /* that an attribute gives the first output */
    nn_onnx_attribute_use *attributes;
    const nninfer_value **outputs;
} nn_onnx_node;

/* Sets the node's `type` and `op`, if some type claims the operator. The standard's domain is "".
 */
bool nn_onnx_find_claim(nninfer_onnx_node *node, const char *domain, const char *name);

#endif
