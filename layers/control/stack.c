/* What a loop gives in each iteration, along a new axis. */
#include "layers/control/repeat.h"
#include "layers/control/stack.cl.h"

enum { X, POSITION };
enum { LENGTH, AXIS };

static int axis_of(const nninfer_node *node) { return (int)node->settings[AXIS].number; }

static int64_t run_of(const nninfer_node *node) {
    const nninfer_shape *shape = &node->inputs[X]->shape;
    return nninfer_shape_span(shape, axis_of(node), shape->rank);
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *position = node->inputs[POSITION];
    if (position->type != NNINFER_INT64 || position->count != 1 ||
        node->settings[LENGTH].length != 1)
        return nninfer_fail(NNINFER_ERROR_MODEL, "stack takes one int64 position, and one length");
    if (axis_of(node) > shape->rank || shape->rank == NNINFER_MAX_RANK)
        return nninfer_fail(NNINFER_ERROR_MODEL, "the shape %s cannot get a new axis %d",
                            nninfer_shape_text(shape).text, axis_of(node));
    for (int axis = shape->rank++; axis > axis_of(node); axis--)
        shape->dims[axis] = shape->dims[axis - 1];
    shape->dims[axis_of(node)] = node->settings[LENGTH].list[0];
    return NNINFER_OK;
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return input == X ? axis + (axis >= axis_of(node)) : -1;
}

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    sizes[axis_of(node)] = nninfer_size_in(&node->settings[LENGTH], 0);
    return false;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    int64_t length = node->output->shape.dims[axis_of(node)];
    int64_t position = nninfer_max(0, nninfer_min(*(const int64_t *)inputs[POSITION], length - 1));
    int64_t bytes = run_of(node) * (int64_t)nninfer_type_size(node->output->type);
    for (int64_t i = 0; i * run_of(node) < node->inputs[X]->count; i++)
        memcpy((char *)output + (i * length + position) * bytes,
               (const char *)inputs[X] + i * bytes, (size_t)bytes);
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    const nninfer_value *x = node->inputs[X];
    bool by_vectors = x->type == NNINFER_FLOAT32 && axis_of(node) < x->shape.rank;
    int64_t lanes = plan->knobs[0] = by_vectors ? tile->target->vector : 1;
    int64_t line = by_vectors ? nninfer_width(x) : 1;
    nninfer_plan_elements(tile, x->count / line * nninfer_ceil_div(line, lanes), 8, (double)lanes,
                          plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    nninfer_define_int(macros, "RUN", run_of(node));
    nninfer_define_int(macros, "LENGTH", node->output->shape.dims[axis_of(node)]);
}

static bool halve(nninfer_graph *graph, repetition *loop, const nninfer_value *index) {
    loop->stacks->item = loop->states[0];
    loop->states[0] = add_binary(graph, "mul", loop->states[0], nninfer_add_scalar(graph, -0.5F));
    return true;
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    stacked halves = {.axis = nninfer_width(x) % 3 ? 0 : -1, .reversed = x->count % 2};
    add_repetition(graph, &(repetition){.trips = NUMBER(MAX_FEW_ITERATIONS + 1),
                                        .states = &x,
                                        .state_count = 1,
                                        .stacks = &halves,
                                        .stack_count = 1,
                                        .body = halve});
    return halves.result;
}

const nninfer_layer_type stack_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "stack",
    .help = "In a loop, puts x at one position of a new axis; the others keep what they have",
    .operands = (const nninfer_operand[]){{"x"}, {"position", 0, "one int64"}, {0}},
    .attributes =
        (const nninfer_attribute[]){
            {"length", NNINFER_ATTRIBUTE_INTS, "of the new axis", .required = true, .min = 1,
             .max = INT32_MAX, .takes_sizes = 1},
            {"axis", NNINFER_ATTRIBUTE_INT, "its place", .max = NNINFER_MAX_RANK - 1},
            {0},
        },
    .infer = infer,
    .infer_sizes = infer_sizes,
    .pass_axis = pass_axis,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"stack", stack_cl, .knobs = {"LANES"}, .plan = plan,
                                   .define = define},
            NULL,
        },
    .reference = reference,
    .sample = sample,
    .writes_part = true,
};
