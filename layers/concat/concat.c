/* Joins inputs along an axis. */
#include "layers/common/sizes.h"
#include "layers/concat/concat.cl.h"

#include <inttypes.h>
#include <stdio.h>

/* A kernel's arguments are limited, so a longer list is joined in rounds. */
enum { MAX_INPUTS = 32 };

static int axis_of(const nninfer_node *node) {
    int axis = (int)node->settings[0].number;
    return axis < 0 ? axis + node->inputs[0]->shape.rank : axis;
}

/* The elements that lie together in the output: those of the axis and all after it. */
static int64_t span_of(const nninfer_node *node, const nninfer_value *value) {
    return nninfer_shape_span(&value->shape, axis_of(node), value->shape.rank);
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    int axis = 0;
    nninfer_status status = nninfer_resolve_axis(shape, (int64_t)node->settings[0].number, &axis);
    if (status != NNINFER_OK)
        return status;
    for (size_t i = 1; i < node->input_count; i++) {
        const nninfer_shape *next = &node->inputs[i]->shape;
        nninfer_shape wanted = *shape;
        wanted.dims[axis] = next->dims[axis];
        if (!nninfer_shape_equal(next, &wanted) || next->dims[axis] > INT64_MAX - shape->dims[axis])
            return nninfer_fail(NNINFER_ERROR_MODEL, "concat cannot join %s and %s along axis %d",
                                nninfer_shape_text(&node->inputs[0]->shape).text,
                                nninfer_shape_text(next).text, axis);
        shape->dims[axis] += next->dims[axis];
    }
    return check_same_types(node, 0);
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    size_t element = nninfer_type_size(node->output->type);
    size_t blocks = (size_t)nninfer_shape_span(&node->output->shape, 0, axis_of(node));
    char *next = output;
    for (size_t block = 0; block < blocks; block++)
        for (size_t i = 0; i < node->input_count; i++) {
            size_t bytes = (size_t)span_of(node, node->inputs[i]) * element;
            memcpy(next, (const char *)inputs[i] + block * bytes, bytes);
            next += bytes;
        }
    return NNINFER_OK;
}

enum { BY_LINES };
enum { MIN_LINES = 3 }; /* which are what its parts share */

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *result) {
    int vector = tile->target->vector;
    int64_t pieces = 0, singles = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        int64_t width = nninfer_width(node->inputs[i]);
        pieces += node->inputs[i]->count / width * (width / vector + width % vector);
        singles += width % vector;
    }
    const nninfer_value *y = node->output;
    result->knobs[BY_LINES] = singles && !tile->target->cooperative && y->type == NNINFER_FLOAT32 &&
                              axis_of(node) == y->shape.rank - 1 && !nninfer_is_open(y) &&
                              y->count >= MIN_LINES * nninfer_width(y);
    if (result->knobs[BY_LINES]) {
        int64_t vectors = nninfer_ceil_div(nninfer_width(y), vector);
        nninfer_plan_elements(tile, y->count / nninfer_width(y), (double)(2 * vectors + singles),
                              (double)vectors, result);
        result->bytes *= vector;
        return NULL;
    }
    nninfer_plan_elements(tile, pieces, 2, 1, result);
    result->bytes *= (double)node->output->count / (double)pieces;
    result->waits += tile->input_on_chip ? 0 : (double)node->input_count - 1;
    return NULL;
}

static const char *numbered(nninfer_short_text *name, const char *stem, size_t input) {
    (void)snprintf(name->text, sizeof name->text, "%s%zu", stem, input);
    return name->text;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *chosen,
                   nninfer_macros *macros) {
    const nninfer_shape *shape = &node->output->shape;
    int64_t inner = nninfer_shape_span(shape, axis_of(node) + 1, shape->rank), start = 0;
    bool moves = false;
    nninfer_short_text name;
    nninfer_define_int(macros, "START0", 0);
    for (size_t i = 0; i < node->input_count; i++) {
        int64_t span = span_of(node, node->inputs[i]);
        bool open =
            nninfer_define_size(macros, numbered(&name, "SIZE", i), node->inputs[i], axis_of(node));
        moves |= open && i + 1 < node->input_count;
        nninfer_define(macros, numbered(&name, "USED", i), "(SIZE%zu * %" PRId64 ")", i, inner);
        nninfer_define(macros, numbered(&name, "START", i + 1), "(START%zu + USED%zu)", i, i);
        nninfer_define_int(macros, numbered(&name, "SPAN", i), span);
        nninfer_define_int(macros, numbered(&name, "COLUMN", i),
                           start % nninfer_width(node->output));
        start += span;
    }
    nninfer_define_int(macros, "BY_VECTORS", !moves || axis_of(node) < shape->rank - 1);
    nninfer_define_int(macros, "OUT_SPAN", start);
}

/* Leaves the stage from 2 to MAX_INPUTS inputs, none of them empty. */
static const nninfer_value *simplify(nninfer_graph *graph, const nninfer_node *node) {
    if (!is_a(node, "concat"))
        return NULL;
    bool simple = node->input_count > 1 && node->input_count <= MAX_INPUTS;
    for (size_t i = 0; i < node->input_count; i++)
        simple &= node->inputs[i]->count > 0;
    if (simple)
        return NULL;
    const nninfer_value *held[MAX_INPUTS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i]->count == 0)
            continue;
        if (count == MAX_INPUTS) {
            held[0] = nninfer_add_node(graph, "concat", held, count, node->settings);
            count = 1;
        }
        held[count++] = node->inputs[i];
    }
    return count == 1 ? held[0] : nninfer_add_node(graph, "concat", held, count, node->settings);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    nninfer_shape shape = x->shape;
    shape.dims[shape.rank - 1] = 3;
    const nninfer_value *middle = nninfer_add_random(graph, &shape, 1, -1, 1);
    return nninfer_add_node(graph, "concat", NNINFER_INPUTS(x, middle, x), NULL);
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return axis == axis_of(node) && node->input_count > 1 ? -1 : axis;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) { return true; }

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    nninfer_size total = NUMBER(0);
    bool moves = false;
    for (size_t i = 0; i < node->input_count; i++) {
        moves |= total.formula && node->inputs[i]->count;
        total = nninfer_size_add(total, nninfer_size_of(node->inputs[i], axis_of(node)));
    }
    sizes[axis_of(node)] = total;
    return !moves;
}

static const nninfer_layer_type concat_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "concat",
    .help = "Joins its inputs along an axis",
    .operands =
        (const nninfer_operand[]){
            {"x", NNINFER_OPERAND_REPEATED, "inputs of one type, whose other axes agree"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            {"axis", NNINFER_ATTRIBUTE_INT, "counted from the end when negative", .preset = -1,
             .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1},
            {0},
        },
    .infer = infer,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"concat", concat_cl, .knobs = {"BY_LINES"}, .plan = plan,
                                   .define = define},
            NULL,
        },
    .reference = reference,
    .rewrites = NNINFER_REWRITES({"drop_concat", simplify, NNINFER_PHASE_SIMPLIFY}),
    .sample = sample,
    .onnx = NNINFER_ONNX({"Concat"}),
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = infer_sizes,
    .copied_inputs = SIZE_MAX,
};

const nninfer_layer_type *const concat_layers[] = {&concat_type, NULL};
