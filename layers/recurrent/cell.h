/* What a recurrent node's shapes and settings come to. */
#ifndef NN_LAYERS_RECURRENT_CELL_H
#define NN_LAYERS_RECURRENT_CELL_H

#include "layers/common/sizes.h"

/* Each type's tables stop where it has no more use for them. */
enum { X, WEIGHT, BIAS, HIDDEN, LENGTHS, PRODUCTS, CELL, PEEPHOLES, RECURRENT_OPERANDS };
enum {
    DIRECTION,
    CLIP,
    CANDIDATE_FUNCTION, /* each function is followed by its alpha and beta */
    GATE_FUNCTION = CANDIDATE_FUNCTION + 3,
    GATE_ORDER = GATE_FUNCTION + 3,
    RESET_AFTER,           /* of a GRU */
    COUPLED = RESET_AFTER, /* of an LSTM */
    CELL_FUNCTION,
    RECURRENT_SETTINGS = CELL_FUNCTION + 3
};

enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { ORDER_PYTORCH, ORDER_ONNX };
enum { RNN_GATES = 1, GRU_GATES = 3, LSTM_GATES = 4 };

typedef enum {
    SIGMOID,
    TANH,
    RELU,
    AFFINE,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    SCALED_TANH,
    HARD_SIGMOID,
    ELU,
    SOFTSIGN,
    SOFTPLUS,
    FUNCTION_COUNT
} cell_function;

typedef struct {
    int64_t gates, directions, sequences, steps, units;
    /* Which of the gates each one is. A GRU's update gate is its `forget`. */
    int candidate, input, forget, output, reset;
    bool resets_first; /* a GRU that multiplies the state only once it is reset */
} cell_sizes;

int64_t cell_gates(const nninfer_layer_type *type);
cell_sizes cell_sizes_of(const nninfer_node *node);

/* NULL also where the type has no such operand. */
static inline const nninfer_value *cell_input(const nninfer_node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

#endif
