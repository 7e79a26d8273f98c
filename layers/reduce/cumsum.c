/* Running sums along an axis. */
#include "layers/common/nodes.h"
#include "layers/reduce/cumsum.cl.h"
#include "layers/reduce/reduce.h"

#include <math.h>

enum { AXIS, EXCLUSIVE, REVERSE, OF };
enum { SUM, PRODUCT, LOG_SUM_EXP };

static int kind_of(const nninfer_node *node) { return (int)node->settings[OF].number; }

static int axis_of(const nninfer_node *node) {
    int axis = (int)node->settings[AXIS].number;
    return axis < 0 ? axis + node->inputs[0]->shape.rank : axis;
}

static int64_t terms_of(const nninfer_node *node) {
    return node->output->shape.dims[axis_of(node)];
}

static int64_t step_of(const nninfer_node *node) {
    return nninfer_shape_span(&node->output->shape, axis_of(node) + 1, node->output->shape.rank);
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    int axis = 0;
    nninfer_status status =
        nninfer_resolve_axis(shape, (int64_t)node->settings[AXIS].number, &axis);
    if (!status && kind_of(node) == LOG_SUM_EXP && *type != NNINFER_FLOAT32)
        return nninfer_fail(NNINFER_ERROR_MODEL, "log_sum_exp takes float32");
    return status ? status : infer_numbers(node, type, shape);
}

static double combine(int kind, double a, double b) {
    if (kind != LOG_SUM_EXP)
        return kind == SUM ? a + b : a * b;
    return a == b ? a + log(2) : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static void sum_line(const nninfer_node *node, const void *x, void *y, int64_t first) {
    nninfer_type type = node->output->type;
    int64_t terms = terms_of(node), step = step_of(node);
    bool exclusive = node->settings[EXCLUSIVE].number != 0;
    int kind = kind_of(node);
    double real = kind == LOG_SUM_EXP ? -INFINITY : (double)(kind == PRODUCT);
    uint64_t whole = kind == PRODUCT; /* unsigned, so that it may wrap */
    for (int64_t k = 0; k < terms; k++) {
        int64_t i = first + (node->settings[REVERSE].number != 0 ? terms - 1 - k : k) * step;
        double next_real = combine(kind, real, nninfer_get_real(type, x, i));
        uint64_t term = (uint64_t)nninfer_get_integer(type, x, i);
        uint64_t next_whole = kind == PRODUCT ? whole * term : whole + term;
        if (type == NNINFER_FLOAT32)
            nninfer_set_real(type, y, i, exclusive ? real : next_real);
        else
            nninfer_set_integer(type, y, i, (int64_t)(exclusive ? whole : next_whole));
        real = next_real;
        whole = next_whole;
    }
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    int64_t terms = terms_of(node), step = step_of(node);
    for (int64_t line = 0; line < node->output->count / terms; line++)
        sum_line(node, inputs[0], output, line / step * step * terms + line % step);
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    double terms = (double)terms_of(node);
    nninfer_plan_elements(tile, node->output->count / terms_of(node), 4 * terms, terms, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    nninfer_define_int(macros, "TERMS", terms_of(node));
    nninfer_define_size(macros, "USED_TERMS", node->inputs[0], axis_of(node));
    nninfer_define_int(macros, "STEP", step_of(node));
    bool reals = node->output->type == NNINFER_FLOAT32;
    nninfer_define(macros, "SUM_TYPE", "%s", reals ? "float" : "ulong");
    nninfer_define_int(macros, "CARRIES", reals && kind_of(node) == SUM && terms_of(node) > 64);
    nninfer_define_int(macros, "MULTIPLIES", kind_of(node) == PRODUCT);
    nninfer_define_int(macros, "IN_LOGS", kind_of(node) == LOG_SUM_EXP);
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return axis == axis_of(node) ? -1 : axis;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return true; }

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    sizes[axis_of(node)] = nninfer_size_of(node->inputs[0], axis_of(node));
    return node->settings[REVERSE].number == 0;
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t width = nninfer_width(x);
    return nninfer_add_node(graph, "cumsum", &x, 1,
                            NNINFER_SETTINGS({"axis", width % 3 ? -1 : 0},
                                             {"exclusive", width % 2 == 0},
                                             {"reverse", width % 5 < 2},
                                             {"of", width > 40 ? SUM : (double)(width / 3 % 3)}));
}

static const nninfer_value *map_cumsum(nninfer_onnx_node *node) {
    nninfer_onnx_list axis = nninfer_onnx_ints(node, NULL, 1);
    if (axis.length != 1)
        return nninfer_graph_fail(node->graph, "it takes one axis");
    return nninfer_add_node(
        node->graph, "cumsum", node->inputs, 1,
        NNINFER_SETTINGS({"axis", (double)axis.items[0]},
                         {"exclusive", nninfer_onnx_int(node, "exclusive", 0) != 0},
                         {"reverse", nninfer_onnx_int(node, "reverse", 0) != 0},
                         {"of", strcmp(node->op->name, "CumProd") ? SUM : PRODUCT}));
}

static const nninfer_value *map_log_cumsum_exp(nninfer_onnx_node *node) {
    return nninfer_add_node(
        node->graph, "cumsum", node->inputs, 1,
        NNINFER_SETTINGS({"axis", (double)nninfer_onnx_int(node, "axis", 0)}, {"of", LOG_SUM_EXP}));
}

const nninfer_layer_type cumsum_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "cumsum",
    .help = "The running sum along an axis",
    .attributes =
        (const nninfer_attribute[]){
            {"axis", NNINFER_ATTRIBUTE_INT, "counted from the end when negative", .preset = -1,
             .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1},
            {"exclusive", NNINFER_ATTRIBUTE_BOOL, "leave each element out of its own sum"},
            {"reverse", NNINFER_ATTRIBUTE_BOOL, "sum from the end"},
            {"of", NNINFER_ATTRIBUTE_CHOICE, "what runs along the axis",
             .choices = (const char *const[]){"sum", "product", "log_sum_exp", NULL}},
            {0},
        },
    .infer = infer,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"cumsum", cumsum_cl, .plan = plan, .define = define},
            NULL,
        },
    .reference = reference,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = infer_sizes,
    .onnx =
        NNINFER_ONNX({"CumSum", map_cumsum, .inputs = 2, .since = 11},
                     {"CumProd", map_cumsum, .inputs = 2}, {"LogCumSumExp", map_log_cumsum_exp}),
    .sample = sample,
};
