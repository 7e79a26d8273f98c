/* The ONNX operators that pool, and the one that undoes it. */
#include "layers/cast/quantize.h"
#include "layers/common/onnx.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"

static const char *const max_types[] = {"max_pool1d", "max_pool2d", "max_pool3d"};
static const char *const avg_types[] = {"avg_pool1d", "avg_pool2d", "avg_pool3d"};

/* Fills the settings that all pools have. Returns the number of axes, or 0 after a failure. */
static int read_pool(nninfer_onnx_node *node, nninfer_setting *settings) {
    /* Under VALID, the formulas for both modes give the same size. */
    bool rounds_up = nninfer_onnx_int(node, "ceil_mode", 0) &&
                     strcmp(nninfer_onnx_string(node, "auto_pad", ""), "VALID") != 0;
    settings[POOL_CEIL_MODE] = (nninfer_setting){"ceil_mode", rounds_up};
    return spatial_read_window(node, nninfer_onnx_ints(node, "kernel_shape", -1), settings);
}

/* The same pixels, counted with the first axis running fastest. */
static const nninfer_value *count_by_columns(nninfer_graph *graph, const nninfer_value *pixels,
                                             const nninfer_shape *image) {
    const nninfer_value *sum = add_int64(graph, 0);
    for (int axis = image->rank - 1; axis >= 2; axis--) {
        const nninfer_value *size = add_int64(graph, image->dims[axis]);
        sum = add_binary(graph, "add", add_binary(graph, "mul", sum, size),
                         add_binary(graph, "mod", pixels, size));
        pixels = add_binary(graph, "div", pixels, size);
    }
    return sum;
}

/* ONNX counts the elements of the whole input. */
static const nninfer_value *add_indices(nninfer_graph *graph, const nninfer_value *x,
                                        const nninfer_setting *settings, bool by_columns) {
    int64_t pixels = nninfer_size_fix(open_span(x, 2, x->shape.rank));
    nninfer_shape planes = {x->shape.rank, {x->shape.dims[0], x->shape.dims[1], 1, 1, 1}};
    const nninfer_value *indices = add_cast(
        graph, nninfer_add_node(graph, "max_pool_indices", &x, 1, settings), NNINFER_INT64);
    const nninfer_value *firsts =
        add_ramp(graph, &(open_shape){1, {{nninfer_size_fix(open_span(x, 0, 2))}}}, pixels);
    return add_binary(graph, "add",
                      by_columns ? count_by_columns(graph, indices, &x->shape) : indices,
                      add_reshape(graph, firsts, &planes));
}

static const nninfer_value *map_max_pool(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    nninfer_setting settings[POOL_SETTINGS + 1] = {{0}};
    bool by_columns = nninfer_onnx_int(node, "storage_order", 0);
    int axes = read_pool(node, settings);
    /* Its integers have 8 bits, which a float holds. */
    const nninfer_value *x = add_onnx_cast(graph, node->inputs[0], NNINFER_FLOAT32);
    if (!axes || !x)
        return NULL;
    if (nninfer_onnx_needs(node, 1))
        nninfer_onnx_set_output(node, 1, add_indices(graph, x, settings, by_columns));
    nninfer_type type = node->inputs[0]->type;
    x = nninfer_add_node(graph, max_types[axes - 1], &x, 1, settings);
    return nninfer_type_size(type) == 1 && type != NNINFER_BOOL
               ? add_quantize_to(graph, x, nninfer_add_scalar(graph, 1),
                                 nninfer_add_scalar(graph, 0), type)
               : add_onnx_cast(graph, x, type);
}

static const nninfer_value *map_average_pool(nninfer_onnx_node *node) {
    nninfer_setting settings[POOL_SETTINGS + 1] = {
        [POOL_COUNT_INCLUDE_PAD] = {"count_include_pad",
                                    nninfer_onnx_int(node, "count_include_pad", 0) != 0}};
    int axes = read_pool(node, settings);
    return axes ? nninfer_add_node(node->graph, avg_types[axes - 1], node->inputs, 1, settings)
                : NULL;
}

static const nninfer_value *add_over_image(nninfer_graph *graph, const char *type,
                                           const nninfer_value *x) {
    static const int64_t axes[NNINFER_MAX_RANK] = {2, 3, 4, 5, 6, 7};
    if (!x || x->shape.rank <= 2)
        return x;
    return nninfer_add_node(
        graph, type, &x, 1,
        NNINFER_SETTINGS({"axes", .list = axes, .length = (size_t)x->shape.rank - 2},
                         {"keepdims", 1}));
}

static const nninfer_value *map_global_pool(nninfer_onnx_node *node) {
    return add_over_image(node->graph,
                          strstr(node->op->name, "Average") ? "reduce_mean" : "reduce_max",
                          node->inputs[0]);
}

static const nninfer_value *map_lp_pool(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    float p = (float)nninfer_onnx_int(node, "p", 2);
    if (p < 1)
        return nninfer_graph_fail(graph, "p cannot be %g", p);
    const nninfer_value *x = add_binary(graph, "pow", add_unary(graph, "abs", node->inputs[0]),
                                        nninfer_add_scalar(graph, p));
    if (strstr(node->op->name, "Global")) {
        x = add_over_image(graph, "reduce_sum", x);
    } else {
        nninfer_setting settings[POOL_SETTINGS + 1] = {
            [POOL_COUNT_INCLUDE_PAD] = {"count_include_pad", 1}, {"divisor_override", 1}};
        int axes = read_pool(node, settings);
        x = axes ? nninfer_add_node(graph, avg_types[axes - 1], &x, 1, settings) : NULL;
    }
    return p == 2 ? add_unary(graph, "sqrt", x)
                  : add_binary(graph, "pow", x, nninfer_add_scalar(graph, 1 / p));
}

static const nninfer_value *map_max_unpool(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *x = node->inputs[0];
    nninfer_onnx_list kernel = nninfer_onnx_ints(node, "kernel_shape", -1);
    nninfer_onnx_list strides = nninfer_onnx_ints(node, "strides", -1);
    nninfer_onnx_list pads = nninfer_onnx_ints(node, "pads", -1);
    size_t axes = kernel.length;
    if (axes + 2 != (size_t)x->shape.rank || (strides.length && strides.length != axes) ||
        (pads.length && pads.length != 2 * axes))
        return nninfer_graph_fail(graph, "its kernel, strides or pads do not suit %s",
                                  nninfer_shape_text(&x->shape).text);
    nninfer_size_fix(open_span(x, 0, x->shape.rank));
    nninfer_shape shape = x->shape, flat = {1, {-1}};
    for (size_t i = 0; i < axes; i++) {
        double size =
            (double)(shape.dims[2 + i] - 1) * (strides.length ? (double)strides.items[i] : 1) +
            (double)kernel.items[i] -
            (pads.length ? (double)pads.items[i] + (double)pads.items[axes + i] : 0);
        shape.dims[2 + i] = size >= 0 && size <= WINDOW_LIMIT ? (int64_t)size : -1;
    }
    if (nninfer_onnx_input(node, 2))
        shape = nninfer_onnx_shape(node, 2);
    const nninfer_value *zeros = add_shaped(graph, "expand", add_zero(graph, x->type),
                                            &(open_shape){1, {{nninfer_shape_count(&shape)}}});
    x = nninfer_add_node(graph, "scatter",
                         NNINFER_INPUTS(zeros, add_reshape(graph, node->inputs[1], &flat),
                                        add_reshape(graph, x, &flat)),
                         NULL);
    return add_reshape(graph, x, &shape);
}

const nninfer_onnx_operator pool_onnx[] = {
    {"MaxPool", map_max_pool, .since = 1, .note = "up to three axes",
     .takes_types = NNINFER_TYPE_BIT(NNINFER_INT8) | NNINFER_TYPE_BIT(NNINFER_UINT8)},
    {"AveragePool", map_average_pool, .since = 1, .note = "up to three axes"},
    {"LpPool", map_lp_pool, .since = 2, .note = "up to three axes"},
    {"GlobalMaxPool", map_global_pool, .since = 1},
    {"GlobalAveragePool", map_global_pool, .since = 1},
    {"GlobalLpPool", map_lp_pool, .since = 2},
    {"MaxUnpool", map_max_unpool, .inputs = 2},
    {0},
};
