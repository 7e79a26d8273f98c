/* Pooling regions of images, whose channels are last, to one size. */
#include "layers/shape/reshape.h"
#include "layers/spatial/roi_align.cl.h"
#include "layers/spatial/spatial.h"

#include <math.h>

enum { IMAGES, ROIS, BATCH_INDICES };
enum { HEIGHT, WIDTH, SPATIAL_SCALE, SAMPLING_RATIO, MODE, ALIGNED };

/* Along one axis of a bin. It bounds the time that a wild box can take. */
enum { MAX_SAMPLES = 1024 };
#define BAD_REGION "a region is far too large, or its image's index is out of range"

static int64_t whole(const nninfer_node *node, int setting) {
    return (int64_t)node->settings[setting].number;
}

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    return axis == (input == IMAGES ? 3 : 0) ? axis : -1;
}

static bool bounds_axis(const nninfer_node *node, size_t input, int axis) {
    return input == IMAGES;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const nninfer_value *rois = node->inputs[ROIS], *indices = node->inputs[BATCH_INDICES];
    if (*type != NNINFER_FLOAT32 || shape->rank != 4 || !node->inputs[IMAGES]->count ||
        rois->type != *type || rois->shape.rank != 2 || nninfer_width(rois) != 4 ||
        (indices->type != NNINFER_INT64 && indices->type != NNINFER_INT32) ||
        indices->shape.rank != 1 || indices->count != rois->shape.dims[0])
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "roi_align takes float32 [images, height, width, channels] and "
                            "[regions, 4], and an integer for each region");
    *shape = (nninfer_shape){
        4, {indices->count, whole(node, HEIGHT), whole(node, WIDTH), shape->dims[3]}};
    return NNINFER_OK;
}

/* A bin along one axis. */
typedef struct {
    float start, length, samples;
    int64_t size; /* of the image */
} bin;

static bin bin_of(const nninfer_node *node, const float *corners, int axis, int64_t index) {
    float scale = (float)node->settings[SPATIAL_SCALE].number;
    float shift = whole(node, ALIGNED) ? 0.5F : 0;
    float ends[] = {corners[1 - axis] * scale, corners[3 - axis] * scale};
    float start = ends[0] - shift, extent = ends[1] - shift - start;
    float length =
        (whole(node, ALIGNED) ? extent : fmaxf(extent, 1)) / (float)whole(node, HEIGHT + axis);
    float offset = (float)index * length;
    return (bin){start + offset, length,
                 whole(node, SAMPLING_RATIO) ? (float)whole(node, SAMPLING_RATIO) : ceilf(length),
                 node->inputs[IMAGES]->shape.dims[1 + axis]};
}

/* The neighbour `side` of a sample. Its weight is 0 if the sample is far outside. */
static int64_t neighbour(const bin *along, int sample, int side, double *weight) {
    float place = along->start + ((float)sample + 0.5F) * along->length / along->samples;
    double kept = fmin(fmax(place, 0), (double)(along->size - 1)), rest = kept - floor(kept);
    *weight *= place >= -1 && place <= (float)along->size ? side ? rest : 1 - rest : 0;
    return nninfer_min((int64_t)kept + side, along->size - 1);
}

/* ONNX's maximum is that of the weighted neighbours, and not of their sums. */
static float pool_bin(const nninfer_node *node, const float *x, const bin *down,
                      const bin *across) {
    int rows = (int)fmaxf(down->samples, 0), columns = (int)fmaxf(across->samples, 0);
    double sum = 0, largest = rows && columns ? -INFINITY : 0;
    for (int i = 0; i < 4 * rows * columns; i++) {
        double weight = 1;
        int64_t y = neighbour(down, i / 4 / columns, i / 2 % 2, &weight);
        int64_t pixel = y * across->size + neighbour(across, i / 4 % columns, i % 2, &weight);
        double term = weight * x[pixel * nninfer_width(node->output)];
        sum += term;
        largest = term > largest || isnan(term) ? term : largest;
    }
    return (float)(whole(node, MODE) ? largest : sum / fmax(rows * columns, 1));
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    const nninfer_shape *from = &node->inputs[IMAGES]->shape, *to = &node->output->shape;
    for (int64_t i = 0; i < node->output->count; i++) {
        int64_t line = i / to->dims[3], region = line / to->dims[2] / to->dims[1];
        int64_t image =
            nninfer_get_integer(node->inputs[BATCH_INDICES]->type, inputs[BATCH_INDICES], region);
        const float *corners = (const float *)inputs[ROIS] + 4 * region;
        bin down = bin_of(node, corners, 0, line / to->dims[2] % to->dims[1]);
        bin across = bin_of(node, corners, 1, line % to->dims[2]);
        if (image < 0 || image >= from->dims[0] ||
            !(down.samples <= MAX_SAMPLES && across.samples <= MAX_SAMPLES))
            return nninfer_fail(NNINFER_ERROR_INPUT, BAD_REGION);
        const float *x = (const float *)inputs[IMAGES] + image * nninfer_shape_span(from, 1, 4);
        ((float *)output)[i] = pool_bin(node, x + i % to->dims[3], &down, &across);
    }
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    int64_t width = nninfer_width(node->output), vector = tile->target->vector;
    double samples = whole(node, SAMPLING_RATIO) ? (double)whole(node, SAMPLING_RATIO) : 2;
    nninfer_plan_elements(tile, node->output->count / width * nninfer_ceil_div(width, vector),
                          40 + 40 * samples * samples, (double)vector * samples * samples, plan);
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    const nninfer_value *x = node->inputs[IMAGES];
    nninfer_define_size(macros, "IMAGES", x, 0);
    nninfer_define_size(macros, "HEIGHT", x, 1);
    nninfer_define_size(macros, "WIDTH", x, 2);
    nninfer_define_int(macros, "IMAGE_STRIDE", nninfer_shape_span(&x->shape, 1, 4));
    nninfer_define_int(macros, "PITCH", nninfer_shape_span(&x->shape, 2, 4));
    nninfer_define_int(macros, "MAX_SAMPLES", MAX_SAMPLES);
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    static const float corners[] = {0.3F, 0.1F, 7.2F, 4.9F, -3.1F, 1.2F, 2.1F, 1.4F};
    nninfer_setting unused[WINDOW_SETTINGS];
    int64_t width = nninfer_width(x);
    x = window_sample(graph, x, 2, unused);
    if (!x)
        return NULL;
    const int64_t *dims = x->shape.dims;
    x = add_reshape(graph, x, &(nninfer_shape){4, {1, dims[0], dims[1], dims[2]}});
    return nninfer_add_node(
        graph, "roi_align",
        NNINFER_INPUTS(
            x, nninfer_add_constant(graph, NNINFER_FLOAT32, &(nninfer_shape){2, {2, 4}}, corners),
            nninfer_add_constant(graph, NNINFER_INT64, &(nninfer_shape){1, {2}}, (int64_t[2]){0})),
        NNINFER_SETTINGS({"output_height", 2}, {"output_width", 3}, {"spatial_scale", 0.75},
                         {"sampling_ratio", (double)(width % 3)}, {"mode", width % 5 == 2},
                         {"aligned", (double)(width % 2)}));
}

const nninfer_layer_type roi_align_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "roi_align",
    .help = "Cuts regions out of images, and pools each to one size",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "[images, height, width, channels]"},
            {"rois", 0, "[regions, 4]: left, top, right and bottom"},
            {"batch_indices", 0, "each region's image: int64 or int32"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            {"output_height", NNINFER_ATTRIBUTE_INT, "in bins", .preset = 1, .min = 1,
             .max = WINDOW_LIMIT},
            {"output_width", NNINFER_ATTRIBUTE_INT, "in bins", .preset = 1, .min = 1,
             .max = WINDOW_LIMIT},
            {"spatial_scale", NNINFER_ATTRIBUTE_FLOAT, "pixels for each unit of a region",
             .preset = 1},
            {"sampling_ratio", NNINFER_ATTRIBUTE_INT,
             "samples along each axis of a bin; by default about one for each pixel",
             .max = MAX_SAMPLES},
            {"mode", NNINFER_ATTRIBUTE_CHOICE, "how samples are pooled",
             .choices = (const char *const[]){"avg", "max", NULL}},
            {"aligned", NNINFER_ATTRIBUTE_BOOL, "a pixel's centre is at a half, not a whole number",
             .preset = 1},
            {0},
        },
    .infer = infer,
    .stages = (const nninfer_stage *const[]){&(const nninfer_stage){.name = "roi_align",
                                                                    .source = roi_align_cl,
                                                                    .plan = plan,
                                                                    .define = define,
                                                                    .fault = BAD_REGION},
                                             NULL},
    .reference = reference,
    .sample = sample,
    .pass_axis = pass_axis,
    .bounds_axis = bounds_axis,
    .infer_sizes = other_sizes_are_fixed,
};
