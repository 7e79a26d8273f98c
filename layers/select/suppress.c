/* Non-maximum suppression: for each image and class, the best boxes that overlap no better one. */
#include "layers/select/select.h"
#include "layers/select/suppress.cl.h"

#include <stdlib.h>

enum { BOXES, SCORES, MOST, OVERLAP, THRESHOLD };
enum { CENTERED, LENGTH };

/* An item keeps a bit for each of its boxes in private memory. */
enum { MAX_BOXES = 1 << 20, MAX_BOXES_OF_A_GPU_ITEM = 1 << 14 };

static bool is_one(const nninfer_value *value, nninfer_type type) {
    return !value || (value->count == 1 && value->type == type);
}

static nninfer_status check_inputs(const nninfer_node *node, nninfer_type *type,
                                   nninfer_shape *shape) {
    const nninfer_value *boxes = node->inputs[BOXES], *scores = node->inputs[SCORES];
    const int64_t *dims = scores->shape.dims;
    if (boxes->type != NNINFER_FLOAT32 || scores->type != NNINFER_FLOAT32 ||
        scores->shape.rank != 3 ||
        !nninfer_shape_equal(&boxes->shape, &(nninfer_shape){3, {dims[0], dims[2], 4}}))
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "%s takes float32 boxes [images, boxes, 4] and scores [images, "
                            "classes, boxes], not %s and %s",
                            node->type->name, nninfer_shape_text(&boxes->shape).text,
                            nninfer_shape_text(&scores->shape).text);
    if (dims[2] > MAX_BOXES)
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s takes at most %d boxes", node->type->name,
                            MAX_BOXES);
    return NNINFER_OK;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    if (!is_one(node->inputs[MOST], NNINFER_INT64) ||
        !is_one(node->inputs[OVERLAP], NNINFER_FLOAT32) ||
        !is_one(node->inputs[THRESHOLD], NNINFER_FLOAT32))
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "`most` is one int64, and each threshold is one float32");
    *type = NNINFER_INT64;
    *shape = node->inputs[SCORES]->shape;
    shape->dims[2] = (int64_t)node->settings[LENGTH].number;
    return check_inputs(node, type, shape);
}

/* ---- The reference ---- */

typedef struct {
    float score;
    int64_t index;
    float low[2], high[2];
} candidate;

static candidate candidate_of(const float *boxes, const float *scores, int64_t i, bool centered) {
    candidate box = {scores[i], i};
    for (int k = 0; k < 2; k++) {
        float a = boxes[4 * i + k], b = boxes[4 * i + 2 + k];
        box.low[k] = centered ? a - b / 2 : b < a ? b : a;
        box.high[k] = centered ? a + b / 2 : b < a ? a : b;
    }
    return box;
}

static int compare_candidates(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    return a->score > b->score || (a->score == b->score && a->index < b->index) ? -1 : 1;
}

static bool overlap(const candidate *a, const candidate *b, float limit) {
    float both = 1, area = 1, other = 1;
    for (int k = 0; k < 2; k++) {
        float common = (a->high[k] < b->high[k] ? a->high[k] : b->high[k]) -
                       (a->low[k] < b->low[k] ? b->low[k] : a->low[k]);
        if (!(common > 0))
            return false;
        both *= common;
        area *= a->high[k] - a->low[k];
        other *= b->high[k] - b->low[k];
    }
    float either = area + other - both;
    return either > 0 && both / either > limit;
}

static void pick_line(const nninfer_node *node, const void *const *inputs, int64_t line,
                      candidate *list, int64_t *picks) {
    const int64_t *dims = node->inputs[SCORES]->shape.dims;
    const float *boxes = (const float *)inputs[BOXES] + line / dims[1] * 4 * dims[2];
    const float *scores = (const float *)inputs[SCORES] + line * dims[2];
    int64_t length = nninfer_width(node->output), count = 0, kept = 0;
    for (int64_t i = 0; i < dims[2]; i++)
        if (node->inputs[THRESHOLD] ? scores[i] > *(const float *)inputs[THRESHOLD]
                                    : !isnan(scores[i]))
            list[count++] = candidate_of(boxes, scores, i, node->settings[CENTERED].number != 0);
    qsort(list, (size_t)count, sizeof *list, compare_candidates);
    for (int64_t i = 0; i < count && kept < nninfer_min(length, *(const int64_t *)inputs[MOST]);
         i++) {
        int64_t k = 0;
        while (k < kept && !overlap(&list[i], &list[k], *(const float *)inputs[OVERLAP]))
            k++;
        if (k == kept)
            list[kept++] = list[i];
    }
    for (int64_t i = 0; i < length; i++)
        picks[i] = i < kept ? list[i].index : -1;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    int64_t length = nninfer_width(node->output);
    candidate *list = malloc((size_t)(nninfer_width(node->inputs[SCORES]) + 1) * sizeof *list);
    if (!list)
        return nninfer_fail(NNINFER_ERROR_MEMORY, "out of memory");
    for (int64_t line = 0; line < node->output->count / length; line++)
        pick_line(node, inputs, line, list, (int64_t *)output + line * length);
    free(list);
    return NNINFER_OK;
}

/* ---- The stage ---- */

/* Costed for some tens of picks, and a threshold that most boxes fail. */
static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    int64_t length = nninfer_width(node->output), boxes = nninfer_width(node->inputs[SCORES]);
    if (boxes == 0)
        return "there are no boxes";
    if (tile->target->cooperative && boxes > (int64_t)tile->items * MAX_BOXES_OF_A_GPU_ITEM)
        return "an item would have too many boxes";
    double lines = select_plan_lines(tile, node->output->count / length, plan);
    double rounds = (double)nninfer_min(length, 32), items = tile->items;
    double visits = (double)boxes * (1 + rounds / 4);
    plan->scratch_floats = items > 1 ? 2 * (tile->items + 32) : 0;
    plan->operations = lines * (16 * visits + (items > 1 ? 100 * rounds * items : 0));
    plan->bytes = lines * 20 * (double)boxes;
    plan->waits = lines * (rounds + visits / items / 4);
    plan->barriers = lines * 2 * rounds;
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    nninfer_define_int(macros, "CLASSES", node->inputs[SCORES]->shape.dims[1]);
    nninfer_define_size(macros, "BOXES", node->inputs[SCORES], 2);
    nninfer_define_inside(macros, "IS_USED", node->inputs[SCORES]);
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return (input == BOXES && axis == 0) || (input == SCORES && axis < 2) ? axis : -1;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return input == SCORES || (input == BOXES && axis == 1);
}

static bool infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes) {
    const nninfer_value *boxes = node->inputs[BOXES], *scores = node->inputs[SCORES];
    nninfer_size_equal(nninfer_size_of(boxes, 0), nninfer_size_of(scores, 0));
    nninfer_size_equal(nninfer_size_of(boxes, 1), nninfer_size_of(scores, 2));
    return false;
}

static const nninfer_value *add_some_boxes(nninfer_graph *graph, int64_t count) {
    return nninfer_add_random(graph, &(nninfer_shape){3, {1, count, 4}}, 5, 0, 4);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t width = nninfer_width(x);
    const nninfer_value *scores = add_reshape(graph, x, &(nninfer_shape){3, {1, -1, width}});
    if (width % 4 == 1) /* for ties */
        scores = add_cast(graph, add_cast(graph, scores, NNINFER_INT32), NNINFER_FLOAT32);
    return nninfer_add_node(graph, "suppress",
                            NNINFER_INPUTS(add_some_boxes(graph, width), scores,
                                           add_int64(graph, 3 + width % 7),
                                           nninfer_add_scalar(graph, 0.2F),
                                           width % 3 ? nninfer_add_scalar(graph, -0.5F) : NULL),
                            NNINFER_SETTINGS({"centered", width % 2 == 0}, {"length", 8}));
}

#define BOXES_AND_SCORES \
    {"boxes", 0, "[images, boxes, 4]: two opposite corners"}, { \
        "scores", 0, "[images, classes, boxes]" \
    }
#define CENTERED_ATTRIBUTE \
    { "centered", NNINFER_ATTRIBUTE_BOOL, "a box is its center, and then its size" }

const nninfer_layer_type suppress_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "suppress",
    .help = "The boxes that nms keeps, best first, as [images, classes, length], and then -1",
    .operands =
        (const nninfer_operand[]){
            BOXES_AND_SCORES,
            {"most", 0, "an int64: how many of a class to keep"},
            {"overlap", 0, "the most intersection over union that two may have"},
            {"threshold", NNINFER_OPERAND_OPTIONAL, "which a score must exceed"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            CENTERED_ATTRIBUTE,
            {"length", NNINFER_ATTRIBUTE_INT, "the room for each class", .required = true,
             .max = MAX_BOXES},
            {0},
        },
    .infer = infer,
    .infer_sizes = infer_sizes,
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"rounds", suppress_cl, .plan = plan, .define = define},
            NULL,
        },
    .reference = reference,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .sample = sample,
};

/* ---- nms: the same as one list ---- */

/* `inputs` are those of "suppress". The room is for the capacity, and so holds any call's picks. */
static const nninfer_value *add_nms(nninfer_graph *graph, const nninfer_value *const *inputs,
                                    bool centered) {
    double most = 0, length = (double)nninfer_width(inputs[SCORES]);
    if (inputs[MOST] && is_scalar(inputs[MOST], &most))
        length = fmin(length, fmax(most, 0));
    const nninfer_value *picks =
        nninfer_add_node(graph, "suppress", inputs, THRESHOLD + 1,
                         NNINFER_SETTINGS({"centered", centered}, {"length", length}));
    const nninfer_value *kept = add_binary(graph, "greater_equal", picks, add_int64(graph, 0));
    return add_unary(graph, "transpose", select_add_true(graph, kept, picks));
}

enum { NMS_MOST = CENTERED + 1, NMS_OVERLAP, NMS_THRESHOLD };

static const nninfer_value *compose_nms(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_setting *settings = node->settings;
    double threshold = settings[NMS_THRESHOLD].number;
    const nninfer_value *inputs[] = {
        node->inputs[BOXES], node->inputs[SCORES],
        add_int64(graph, isnan(settings[NMS_MOST].number) ? MAX_BOXES
                                                          : (int64_t)settings[NMS_MOST].number),
        nninfer_add_scalar(graph, (float)settings[NMS_OVERLAP].number),
        isnan(threshold) ? NULL : nninfer_add_scalar(graph, (float)threshold)};
    return add_nms(graph, inputs, settings[CENTERED].number != 0);
}

/* An empty input counts as one that is left out. */
static const nninfer_value *input_or(nninfer_onnx_node *node, size_t index,
                                     const nninfer_value *preset) {
    const nninfer_value *input = nninfer_onnx_input(node, index);
    return input && input->count ? input : preset;
}

static const nninfer_value *map_nms(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *inputs[] = {
        node->inputs[BOXES], node->inputs[SCORES], input_or(node, MOST, add_int64(graph, 0)),
        input_or(node, OVERLAP, nninfer_add_scalar(graph, 0)), input_or(node, THRESHOLD, NULL)};
    return add_nms(graph, inputs, nninfer_onnx_int(node, "center_point_box", 0) != 0);
}

/* A model that is built in code cannot read back, so it chooses among constants. */
static const nninfer_value *sample_nms(nninfer_graph *graph, const nninfer_value *x) {
    int64_t width = nninfer_width(x);
    const nninfer_value *scores =
        nninfer_add_random(graph, &(nninfer_shape){3, {1, 1, width}}, 6, 0, 1);
    const nninfer_value *kept = add_binary(graph, "nms", add_some_boxes(graph, width), scores);
    return nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, kept),
                            NNINFER_SETTINGS({"axis", -1}));
}

const nninfer_layer_type nms_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "nms",
    .help = "Non-maximum suppression: the image, class and index of each box that is kept",
    .operands = (const nninfer_operand[]){BOXES_AND_SCORES, {0}},
    .attributes =
        (const nninfer_attribute[]){
            CENTERED_ATTRIBUTE,
            {"most", NNINFER_ATTRIBUTE_INT, "how many of a class to keep; by default, any number",
             .preset = NAN, .max = MAX_BOXES},
            {"overlap", NNINFER_ATTRIBUTE_FLOAT,
             "the most intersection over union that two may have", .preset = 0.5, .max = 1},
            {"threshold", NNINFER_ATTRIBUTE_FLOAT, "which a score must exceed; by default, none",
             .preset = NAN},
            {0},
        },
    .infer = check_inputs,
    .compose = compose_nms,
    .onnx = NNINFER_ONNX({"NonMaxSuppression", map_nms, .inputs = 2, .since = 10}),
    .sample = sample_nms,
};
