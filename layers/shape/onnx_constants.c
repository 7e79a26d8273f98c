/* ONNX operators whose result is known once the shapes are. */
#include "layers/shape/onnx.h"

#include <math.h>
#include <string.h>

static const nninfer_value *map_constant(nninfer_onnx_node *node) {
    static const char *const forms[] = {"value", "value_float", "value_floats", "value_int",
                                        "value_ints"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (nninfer_onnx_has(node, forms[i]))
            return nninfer_onnx_constant(node, forms[i]);
    return nninfer_onnx_unsupported(node, "a value that is not a dense tensor of numbers");
}

static int clamp_axis(int64_t axis, int rank) {
    return (int)nninfer_min(rank, nninfer_max(0, axis < 0 ? axis + rank : axis));
}

static const nninfer_value *map_shape(nninfer_onnx_node *node) {
    const nninfer_shape *of = &node->inputs[0]->shape;
    int start = clamp_axis(nninfer_onnx_int(node, "start", 0), of->rank);
    int end = clamp_axis(nninfer_onnx_int(node, "end", of->rank), of->rank);
    return nninfer_add_constant(node->graph, NNINFER_INT64,
                                &(nninfer_shape){1, {nninfer_max(0, end - start)}},
                                of->dims + start);
}

static const nninfer_value *map_size(nninfer_onnx_node *node) {
    return nninfer_add_constant(node->graph, NNINFER_INT64, &(nninfer_shape){0},
                                &node->inputs[0]->count);
}

static const nninfer_value *map_constant_of_shape(nninfer_onnx_node *node) {
    nninfer_shape shape = nninfer_onnx_shape(node, 0);
    const nninfer_value *fill = nninfer_onnx_constant(node, "value");
    if (fill && fill->count != 1)
        return nninfer_graph_fail(node->graph, "its value is not one number");
    void *data = NULL;
    const nninfer_value *result =
        nninfer_add_blank(node->graph, fill ? fill->type : NNINFER_FLOAT32, &shape, &data);
    for (int64_t i = 0; result && fill && i < result->count; i++) {
        size_t size = nninfer_type_size(fill->type);
        memcpy((char *)data + i * size, fill->data, size);
    }
    return result;
}

/* The length of a range of integers, whose ends may be further apart than an int64 can say. */
static double whole_length(int64_t start, int64_t limit, int64_t step) {
    if (step > 0 ? limit <= start : limit >= start)
        return 0;
    uint64_t sign = step > 0 ? 1 : UINT64_MAX;
    uint64_t further = (sign * ((uint64_t)limit - (uint64_t)start) - 1) / (sign * (uint64_t)step);
    return (double)further + 1;
}

static const nninfer_value *map_range(nninfer_onnx_node *node) {
    enum { START, LIMIT, STEP };
    nninfer_type type = node->inputs[0]->type;
    double reals[3];
    int64_t wholes[3];
    for (size_t i = START; i <= STEP; i++) {
        const nninfer_value *bound = node->inputs[i];
        if (!bound->data)
            return nninfer_onnx_unsupported(node, "bounds that depend on the data");
        if (bound->count != 1 || bound->type != type)
            return nninfer_graph_fail(node->graph, "it takes three numbers of one type");
        reals[i] = nninfer_get_real(type, bound->data, 0);
        wholes[i] = nninfer_get_integer(type, bound->data, 0);
    }
    double length = INFINITY;
    if (reals[STEP] != 0)
        length = type == NNINFER_FLOAT32 ? ceil((reals[LIMIT] - reals[START]) / reals[STEP])
                                         : whole_length(wholes[START], wholes[LIMIT], wholes[STEP]);
    if (!(length <= INT32_MAX))
        return nninfer_graph_fail(node->graph, "the range is endless or too long");
    void *data = NULL;
    const nninfer_value *result = nninfer_add_blank(
        node->graph, type, &(nninfer_shape){1, {(int64_t)fmax(length, 0)}}, &data);
    for (int64_t i = 0; result && i < result->count; i++) {
        uint64_t whole = (uint64_t)wholes[START] + (uint64_t)i * (uint64_t)wholes[STEP];
        if (type == NNINFER_FLOAT32)
            nninfer_set_real(type, data, i, reals[START] + (double)i * reals[STEP]);
        else
            nninfer_set_integer(type, data, i, (int64_t)whole);
    }
    return result;
}

static const nninfer_value *map_eye_like(nninfer_onnx_node *node) {
    const nninfer_value *like = node->inputs[0];
    nninfer_type type = nninfer_onnx_type(node, "dtype", like->type);
    int64_t diagonal = nninfer_onnx_int(node, "k", 0), width = nninfer_width(like);
    if (like->shape.rank != 2)
        return nninfer_graph_fail(node->graph, "it takes a matrix");
    void *data = NULL;
    const nninfer_value *result = nninfer_add_blank(node->graph, type, &like->shape, &data);
    for (int64_t i = 0; result && i < result->count; i++)
        nninfer_set_integer(type, data, i, i % width - i / width == diagonal);
    return result;
}

const nninfer_onnx_operator shape_onnx_constants[] = {
    {"Constant", map_constant, .no_inputs = true, .since = 1, .note = "dense numbers"},
    {"ConstantOfShape", map_constant_of_shape},
    {"EyeLike", map_eye_like},
    {"Range", map_range, .inputs = 3},
    {"Shape", map_shape, .since = 1},
    {"Size", map_size, .since = 1},
    {0},
};
