#include "layers/recurrent/cell.h"

int64_t cell_gates(const nninfer_layer_type *type) {
    return !strcmp(type->name, "lstm")  ? LSTM_GATES
           : !strcmp(type->name, "gru") ? GRU_GATES
                                        : RNN_GATES;
}

cell_sizes cell_sizes_of(const nninfer_node *node) {
    const nninfer_shape *x = &node->inputs[X]->shape;
    cell_sizes sizes = {.gates = cell_gates(node->type),
                        .directions = node->settings[DIRECTION].number == BIDIRECTIONAL ? 2 : 1,
                        .sequences = nninfer_shape_span(x, 0, x->rank - 2),
                        .steps = x->dims[x->rank - 2]};
    sizes.units = x->dims[x->rank - 1] / sizes.gates / sizes.directions;
    bool onnx = sizes.gates != RNN_GATES && node->settings[GATE_ORDER].number == ORDER_ONNX;
    if (sizes.gates == LSTM_GATES) {
        sizes.forget = onnx ? 2 : 1;
        sizes.candidate = onnx ? 3 : 2;
        sizes.output = onnx ? 1 : 3;
    } else if (sizes.gates == GRU_GATES) {
        sizes.forget = !onnx;
        sizes.reset = onnx;
        sizes.candidate = 2;
        sizes.resets_first = node->settings[RESET_AFTER].number == 0;
    }
    return sizes;
}
