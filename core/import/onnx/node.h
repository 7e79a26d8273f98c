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
    const nn_onnx_block *last_block; /* that it added, other than in a loop of its own */
    size_t open_loops;               /* around it */
    bool poisoned;                   /* an input is only a guess */
    bool reported;    /* the graph's failure is that of a nested block, which has noted why */
    bool runs_once;   /* so it may take the file's tensors rather than copy them */
    bool unsupported; /* the graph's failure came from nninfer_onnx_unsupported */
    bool has_named_type;
    nninfer_type named_type; /* that an attribute gives the first output */
    nn_onnx_attribute_use *attributes;
    const nninfer_value **outputs;
} nn_onnx_node;

/* The storage types that the node's mapping takes as they are. */
static inline uint64_t nn_onnx_types_taken(const nninfer_onnx_node *node) {
    return node->op->takes_types | NNINFER_FIELD(node->type, takes_types);
}

/* The graph attribute of this name, which must take so many inputs. NULL after a failure. */
const nn_onnx_block *nn_onnx_find_block(nninfer_onnx_node *node, const char *name, size_t inputs);

/* Sets the node's `type` and `op`, if some type claims the operator. The standard's domain is "".
 */
bool nn_onnx_find_claim(nninfer_onnx_node *node, const char *domain, const char *name);

#endif
