/* A graph's constants, which are blobs of its store.
 *
 * While a graph is built, every constant has its elements at `data`. Once it is sealed, a large one
 * that only packing or the reference reads may be `absent`: its `data` is then no more than a sign
 * that it is a constant, and nn_node_load brings the elements back. */
#ifndef NN_IR_CONSTANT_H
#define NN_IR_CONSTANT_H

#include "core/ir/graph.h"

/* A constant that takes over `data`, a block from malloc, even if this fails. */
const nninfer_value *nn_graph_adopt(nninfer_graph *graph, nninfer_type type,
                                    const nninfer_shape *shape, void *data);

/* Whether a parameter is worth keeping as its file has it, and decoding when it is needed. */
bool nn_is_kept_narrow(const nninfer_array *format, nninfer_type type);

/* As nn_blob_name, for a constant that nothing has used yet. It takes NULL after a failure. */
void nn_constant_name(nninfer_graph *graph, const nninfer_value *constant, const char *name,
                      const nninfer_array *format, void *stored);

/* A value like one of another graph with the same store, which has its elements if it is a constant
 * that was not released. It costs no bytes of the budget. */
const nninfer_value *nn_graph_import(nninfer_graph *graph, const nninfer_value *value);

/* Makes `to` the constant that `from` is, absent or not. */
void nn_constant_share(nn_value *to, const nn_value *from);

/* Makes constants of the outputs of a node whose inputs are all constants, or that are empty. */
void nn_graph_fold(nninfer_graph *graph, const nninfer_node *node);

/* Gives equal constants one blob, and lets those be absent that may. */
void nn_graph_seal(nninfer_graph *graph);

/* Of a sealed graph's constant. Equal keys mean equal shapes and contents. */
nn_key nn_constant_key(const nninfer_value *constant);

/* Any constant's elements, until nn_constant_done. */
nninfer_status nn_constant_read(const nninfer_value *constant, const void **data);
void nn_constant_done(const nninfer_value *constant);

/* A copy of a node, in which no constant is absent. */
typedef struct {
    nninfer_node node;
    nn_arena arena;
    const nninfer_node *original;
    size_t read_count;
} nn_loaded_node;

/* Unload it even if this fails. */
nninfer_status nn_node_load(const nninfer_node *node, nn_loaded_node *loaded);
void nn_node_unload(nn_loaded_node *loaded);

/* One row of one node, in plain C. What `inputs` has for an absent constant is ignored. */
nninfer_status nn_node_evaluate(const nninfer_node *node, const void *const *inputs,
                                void *const *outputs);

/* The same for the row that has this number in its session. */
nninfer_status nn_node_evaluate_row(const nninfer_node *node, uint64_t row_number,
                                    const void *const *inputs, void *const *outputs);

#endif
