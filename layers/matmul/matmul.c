/* The matrix product of two values, by NumPy's rules. With a constant weight, dense is faster. */
#include "layers/common/sizes.h"
#include "layers/matmul/blocks.cl.h"
#include "layers/matmul/matmul.cl.h"
#include "layers/shape/reshape.h"

enum { A, B };

static int summed_axis(const nninfer_node *node, size_t input) {
    int rank = node->inputs[input]->shape.rank;
    return input == B && rank > 1 ? rank - 2 : rank - 1;
}

static nninfer_shape stack_of(const nninfer_value *value) {
    nninfer_shape stack = value->shape;
    stack.rank = (int)nninfer_max(0, stack.rank - 2);
    return stack;
}

static int output_axis(const nninfer_node *node, size_t input, int axis) {
    int stacked = (int)nninfer_max(stack_of(node->inputs[A]).rank, stack_of(node->inputs[B]).rank);
    int own = stack_of(node->inputs[input]).rank;
    if (axis == summed_axis(node, input))
        return -1;
    if (axis < own)
        return axis + stacked - own;
    return stacked + (input == B && node->inputs[A]->shape.rank > 1);
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *a = node->inputs[A], *b = node->inputs[B];
    if (a->type != b->type || a->type == NNINFER_BOOL)
        return nninfer_fail(NNINFER_ERROR_MODEL, "matmul cannot multiply %s by %s",
                            nninfer_type_name(a->type), nninfer_type_name(b->type));
    nninfer_shape other = stack_of(b);
    *shape = stack_of(a);
    if (!a->shape.rank || !b->shape.rank ||
        nninfer_width(a) != b->shape.dims[summed_axis(node, B)] ||
        !nninfer_shape_broadcast(shape, &other))
        return nninfer_fail(NNINFER_ERROR_MODEL, "matmul cannot multiply the shape %s by %s",
                            nninfer_shape_text(&a->shape).text, nninfer_shape_text(&b->shape).text);
    if (a->shape.rank > 1)
        shape->dims[shape->rank++] = a->shape.dims[a->shape.rank - 2];
    if (b->shape.rank > 1)
        shape->dims[shape->rank++] = nninfer_width(b);
    return NNINFER_OK;
}

/* For each axis of the output, the stride in one input. */
typedef struct {
    int64_t strides[NNINFER_MAX_RANK];
    int64_t step; /* along the summed axis */
} walk;

static walk walk_of(const nninfer_node *node, size_t input) {
    const nninfer_shape *shape = &node->inputs[input]->shape;
    walk result = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t stride = nninfer_shape_span(shape, axis + 1, shape->rank);
        if (axis == summed_axis(node, input))
            result.step = stride;
        else if (shape->dims[axis] > 1)
            result.strides[output_axis(node, input, axis)] = stride;
    }
    return result;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    const nninfer_value *y = node->output;
    walk a = walk_of(node, A), b = walk_of(node, B);
    for (int64_t i = 0; i < y->count; i++) {
        int64_t at_a = nninfer_offset(&y->shape, a.strides, i);
        int64_t at_b = nninfer_offset(&y->shape, b.strides, i);
        double real = 0;
        uint64_t whole = 0; /* unsigned, so that it may wrap */
        for (int64_t k = 0; k < nninfer_width(node->inputs[A]); k++, at_a++, at_b += b.step)
            if (y->type == NNINFER_FLOAT32)
                real += (double)((const float *)inputs[A])[at_a] * ((const float *)inputs[B])[at_b];
            else
                whole += (uint64_t)nninfer_get_integer(y->type, inputs[A], at_a) *
                         (uint64_t)nninfer_get_integer(y->type, inputs[B], at_b);
        if (y->type == NNINFER_FLOAT32)
            nninfer_set_real(y->type, output, i, real);
        else
            nninfer_set_integer(y->type, output, i, (int64_t)whole);
    }
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    double terms = (double)nninfer_width(node->inputs[A]);
    plan->products = terms * (double)node->output->count;
    nninfer_plan_elements(tile, node->output->count, 3 * terms, 2 * terms, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    walk a = walk_of(node, A), b = walk_of(node, B);
    nninfer_define_offset(macros, "A_AT", &node->output->shape, a.strides);
    nninfer_define_offset(macros, "B_AT", &node->output->shape, b.strides);
    bool real = node->output->type == NNINFER_FLOAT32;
    nninfer_define(macros, "SUM_TYPE", real ? "float" : "ulong"); /* unsigned, so that it wraps */
    nninfer_define_int(macros, "LONG_SUMS", real && is_long_sum(nninfer_width(node->inputs[A])));
    nninfer_define_int(macros, "B_STEP", b.step);
    nninfer_define_size(macros, "TERMS", node->inputs[A], summed_axis(node, A));
}

static const char *plan_blocks(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    static const int64_t shapes[][2] = {{4, 1}, {6, 2}};
    const nninfer_value *y = node->output;
    const nninfer_target *target = tile->target;
    if (y->type != NNINFER_FLOAT32 || node->inputs[B]->shape.rank < 2)
        return "it is for matrices of float32";
    int64_t height = node->inputs[A]->shape.rank > 1 ? y->shape.dims[y->shape.rank - 2] : 1;
    int64_t width = nninfer_width(y), all_vectors = nninfer_ceil_div(width, target->vector);
    int64_t lines = nninfer_min(shapes[variant][0], height);
    int64_t vectors = nninfer_min(shapes[variant][1], all_vectors);
    plan->knobs[0] = height;
    plan->knobs[1] = lines;
    plan->knobs[2] = vectors;
    double terms = (double)nninfer_width(node->inputs[A]);
    plan->products = terms * (double)y->count;
    int64_t lanes = target->cooperative ? target->vector : 1;
    int64_t blocks = y->count / width / height * nninfer_ceil_div(height, lines) *
                     nninfer_ceil_div(all_vectors, vectors);
    nninfer_plan_elements(tile, blocks, terms * (double)nninfer_max(lines * vectors * lanes, 4),
                          terms * (double)(lines + vectors) / 2, plan);
    plan->registers = target->cooperative ? (int)((lines + 1) * vectors * lanes) : 0;
    return NULL;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return axis == summed_axis(node, input);
}

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    nninfer_size_equal(open_width(node->inputs[A]),
                       nninfer_size_of(node->inputs[B], summed_axis(node, B)));
    return false;
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t terms = nninfer_width(x);
    const nninfer_value *factors = nninfer_add_random(graph, &(nninfer_shape){2, {7, 1}}, 1, -1, 1);
    const nninfer_value *b = nninfer_add_random(
        graph, &(nninfer_shape){4, {terms > 64 ? 1 : 2, 1, terms, terms % 2 ? 19 : 16}}, 2, -1, 1);
    x = add_reshape(graph, x, &(nninfer_shape){3, {-1, 1, terms}});
    return add_binary(graph, "matmul", add_binary(graph, "mul", x, factors), b);
}

static const nninfer_stage *const stages[] = {
    &(const nninfer_stage){.name = "matmul", .source = matmul_cl, .plan = plan, .define = define},
    &(const nninfer_stage){.name = "blocks",
                           .source = blocks_cl,
                           .knobs = {"HEIGHT", "LINES", "VECTORS"},
                           .variants = 2,
                           .plan = plan_blocks,
                           .define = define},
    NULL,
};

static const nninfer_layer_type matmul_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "matmul",
    .help = "The matrix product of two values, with leading axes broadcast",
    .operands = (const nninfer_operand[]){{"a", 0, "[..., m, k], or a vector"},
                                          {"b", 0, "[..., k, n], or a vector"},
                                          {0}},
    .infer = infer,
    .stages = stages,
    .reference = reference,
    .sample = sample,
    .pass_axis = output_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = infer_sizes,
};

const nninfer_layer_type *const matmul_layers[] = {&matmul_type, NULL};
