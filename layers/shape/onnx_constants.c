/* ONNX operators whose result is known once the shapes are. */
#include "layers/shape/onnx.h"

#include "layers/common/sizes.h"

#include <math.h>
#include <stdlib.h>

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
    open_shape shape = open_shape_of(node->inputs[0]);
    int start = clamp_axis(nninfer_onnx_int(node, "start", 0), shape.rank);
    int end = clamp_axis(nninfer_onnx_int(node, "end", shape.rank), shape.rank);
    return nninfer_add_sizes(node->graph, &(nninfer_shape){1, {nninfer_max(0, end - start)}},
                             shape.of + start);
}

static const nninfer_value *map_size(nninfer_onnx_node *node) {
    return add_size(node->graph, open_span(node->inputs[0], 0, node->inputs[0]->shape.rank));
}

static const nninfer_value *map_constant_of_shape(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    open_shape shape = onnx_open_shape(node, 0);
    const nninfer_value *fill = nninfer_onnx_constant(node, "value");
    if (fill && fill->count != 1)
        return nninfer_graph_fail(graph, "its value is not one number");
    fill = fill ? add_reshape(graph, fill, &(nninfer_shape){0}) : add_zero(graph, NNINFER_FLOAT32);
    return add_shaped(graph, "expand", fill, &shape);
}

enum { START, LIMIT, STEP };

/* False for a real that is neither a small whole number nor a size that was cast. */
static bool read_bound(const nninfer_value *bound, nninfer_size *size) {
    double number = 0;
    while (bound->type == NNINFER_FLOAT32 && nninfer_origin(bound) &&
           (is_a(nninfer_origin(bound), "cast") || nninfer_origin(bound)->type->view))
        bound = nninfer_origin(bound)->inputs[0];
    if (bound->type != NNINFER_FLOAT32)
        *size = nninfer_size_at(bound, 0);
    else if (is_scalar(bound, &number) && number == floor(number) && fabs(number) < 0x1p24)
        *size = NUMBER((int64_t)number);
    else
        return false;
    return size->value > -INT32_MAX && size->value < INT32_MAX;
}

/* NULL unless a bound is open. */
static const nninfer_value *open_range(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    nninfer_size start, limit, step;
    if (!read_bound(node->inputs[START], &start) || !read_bound(node->inputs[LIMIT], &limit) ||
        !read_bound(node->inputs[STEP], &step) || !(start.formula || limit.formula) ||
        nninfer_size_fix(step) == 0)
        return NULL;
    nninfer_size distance =
        step.value > 0 ? nninfer_size_sub(limit, start) : nninfer_size_sub(start, limit);
    open_shape shape = {1,
                        {size_ceil_div(nninfer_size_max(distance, NUMBER(0)), llabs(step.value))}};
    const nninfer_value *range =
        add_binary(graph, "add", add_ramp(graph, &shape, step.value), add_size(graph, start));
    return add_cast(graph, range, node->inputs[START]->type);
}

/* Only its length is read back, so the bounds may vary freely. */
static const nninfer_value *computed_range(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    nninfer_type type = node->inputs[START]->type;
    const nninfer_value *bounds[3];
    for (size_t i = START; i <= STEP; i++)
        bounds[i] = add_reshape(graph, node->inputs[i], &(nninfer_shape){0});
    const nninfer_value *distance = add_binary(graph, "sub", bounds[LIMIT], bounds[START]);
    const nninfer_value *steps = add_binary(graph, "div", distance, bounds[STEP]);
    if (type == NNINFER_FLOAT32) {
        steps = add_unary(graph, "ceil", steps);
    } else { /* the quotient was cut short if there is a rest in the step's direction */
        const nninfer_value *rest = add_binary(graph, "fmod", distance, bounds[STEP]);
        const nninfer_value *zero = add_zero(graph, type);
        const nninfer_value *more =
            nninfer_add_node(graph, "where",
                             NNINFER_INPUTS(add_binary(graph, "less", bounds[STEP], zero),
                                            add_binary(graph, "less", rest, zero),
                                            add_binary(graph, "greater", rest, zero)),
                             NULL);
        steps = add_binary(graph, "add", steps, add_cast(graph, more, type));
    }
    steps =
        add_binary(graph, "max", add_cast(graph, steps, NNINFER_INT64), add_size(graph, NUMBER(0)));
    const nninfer_value *length = nninfer_read_back(graph, steps, 0);
    if (!length)
        return NULL;
    const nninfer_value *ramp = add_ramp(graph, &(open_shape){1, {nninfer_size_at(length, 0)}}, 1);
    return add_binary(graph, "add", bounds[START],
                      add_binary(graph, "mul", add_cast(graph, ramp, type), bounds[STEP]));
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
    nninfer_type type = node->inputs[0]->type;
    double reals[3];
    int64_t wholes[3];
    for (size_t i = START; i <= STEP; i++) {
        const nninfer_value *bound = node->inputs[i];
        if (bound->count != 1 || bound->type != type)
            return nninfer_graph_fail(node->graph, "it takes three numbers of one type");
    }
    if (!node->inputs[START]->data || !node->inputs[LIMIT]->data || !node->inputs[STEP]->data)
        return computed_range(node);
    const nninfer_value *open = open_range(node);
    if (open)
        return open;
    for (size_t i = START; i <= STEP; i++) {
        reals[i] = nninfer_get_real(type, nninfer_fix_constant(node->inputs[i]), 0);
        wholes[i] = nninfer_get_integer(type, node->inputs[i]->data, 0);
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
    const nninfer_value *diagonal = add_size(node->graph, NUMBER(nninfer_onnx_int(node, "k", 0)));
    if (like->shape.rank != 2)
        return nninfer_graph_fail(node->graph, "it takes a matrix");
    const nninfer_value *ones =
        add_diagonals(node->graph, nninfer_size_of(like, 0), open_width(like), "equal", diagonal);
    return add_cast(node->graph, ones, type);
}

const nninfer_onnx_operator shape_onnx_constants[] = {
    {"Constant", map_constant, .no_inputs = true, .since = 1, .note = "dense numbers",
     .takes_types = NNINFER_ALL_TYPES},
    {"ConstantOfShape", map_constant_of_shape},
    {"EyeLike", map_eye_like},
    {"Range", map_range, .inputs = 3},
    {"Shape", map_shape, .since = 1},
    {"Size", map_size, .since = 1},
    {0},
};
