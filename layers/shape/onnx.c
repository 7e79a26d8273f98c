/* The ONNX operators that change a shape, or make a constant. */
#include "layers/shape/onnx.h"

static const nninfer_layer_type views = {
    .size = sizeof(nninfer_layer_type), .name = "views", .onnx = shape_onnx_views};

static const nninfer_layer_type constants = {
    .size = sizeof(nninfer_layer_type), .name = "constants", .onnx = shape_onnx_constants};

const nninfer_layer_type *const shape_layers[] = {&views, &constants, NULL};
