/* Convolution as an implicit GEMM: a line for each position of the window, and in it a segment of
 * channels for each tap. The lines are never written to global memory. */
#include "layers/common/costs.h"
#include "layers/common/halving.h"
#include "layers/common/nodes.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/direct.cl.h"
#include "layers/spatial/spatial.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_padded(const window_axis *axis) { return axis->before || axis->after; }

/* As where a vision transformer embeds its patches. */
static bool tiles_lines(const window *w, const nninfer_value *x) {
    return w->channels_last && w->width.stride == w->width.taps &&
           w->width.size % w->width.taps == 0 && !is_padded(&w->width) && !is_padded(&w->height) &&
           !is_padded(&w->depth) && !nninfer_is_open(x);
}

static gemm_sizes sizes_of(const nninfer_node *node) {
    window w = window_of(node);
    int64_t units = (int64_t)node->settings[CONV_OUT_CHANNELS].number;
    int64_t groups = (int64_t)node->settings[CONV_GROUPS].number;
    int64_t segment = w.channels / groups, inputs = window_taps(&w) * segment;
    int64_t run = segment * (groups == 1 && w.width.dilation == 1 ? w.width.taps : 1);
    const nninfer_value *bias = node->inputs[GEMM_BIAS];
    bool pointwise = inputs == w.channels && groups == 1 && w.depth.stride == 1 &&
                     w.height.stride * w.width.stride == 1 &&
                     window_lines(&w) * inputs == node->inputs[GEMM_X]->count;
    return (gemm_sizes){.m = window_lines(&w),
                        .k = inputs,
                        .n = units,
                        .segment = segment,
                        .run = run,
                        .aligned_run = tiles_lines(&w, node->inputs[GEMM_X]) ? run : segment,
                        .group_units = units / groups,
                        .gathers = !pointwise,
                        .weight = node->inputs[GEMM_WEIGHT]->data,
                        .bias = bias ? bias->data : NULL,
                        .input_stride = window_taps(&w),
                        .unit_stride = inputs};
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    nninfer_status status = window_infer(node, shape);
    if (status != NNINFER_OK)
        return status;
    window w = window_of(node);
    int64_t units = (int64_t)node->settings[CONV_OUT_CHANNELS].number;
    int64_t groups = (int64_t)node->settings[CONV_GROUPS].number;
    if (w.channels % groups || units % groups)
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "%" PRId64 " groups do not divide both %" PRId64
                            " channels in and %" PRId64 " out",
                            groups, w.channels, units);
    nninfer_shape wanted = {2 + w.axes, {units, w.channels / groups}};
    for (int i = 0; i < w.axes; i++)
        wanted.dims[2 + i] = window_axis_in(node->settings, w.axes, i, false).taps;
    const nninfer_shape *given = &node->inputs[GEMM_WEIGHT]->shape;
    if (!nninfer_shape_equal(given, &wanted))
        return nninfer_fail(
            NNINFER_ERROR_MODEL, "the weight is %s, but the input %s, read as %s, needs %s",
            nninfer_shape_text(given).text, nninfer_shape_text(&node->inputs[GEMM_X]->shape).text,
            window_layouts[w.channels_last], nninfer_shape_text(&wanted).text);
    shape->dims[window_channel_axis(node)] = units;
    return gemm_check_operands(node, units);
}

/* What lies under the window, by channel and then tap, as in the weight. */
static void gather(const window *w, const float *x, int64_t line, float *patch) {
    int64_t taps = window_taps(w);
    for (int64_t i = 0; i < taps; i++) {
        window_tap tap = window_tap_at(w, line, i);
        for (int64_t channel = 0; channel < w->channels; channel++)
            patch[channel * taps + i] = tap.inside ? x[tap.first + channel * tap.step] : 0;
    }
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    window w = window_of(node);
    gemm_sizes sizes = sizes_of(node);
    float *patch = calloc((size_t)(w.channels * window_taps(&w)), sizeof *patch);
    if (!patch)
        return nninfer_fail(NNINFER_ERROR_MEMORY, "out of memory");
    for (int64_t line = 0; line < sizes.m; line++) {
        gather(&w, inputs[GEMM_X], line, patch);
        for (int64_t unit = 0; unit < sizes.n; unit++) {
            const float *x = patch + unit / sizes.group_units * sizes.k;
            const float *weight = sizes.weight + unit * sizes.k;
            double sum = sizes.bias ? sizes.bias[unit] : 0;
            for (int64_t i = 0; i < sizes.k; i++)
                sum += (double)x[i] * weight[i];
            ((float *)output)[window_output_at(&w, line, unit, sizes.n)] = (float)sum;
        }
    }
    free(patch);
    return NNINFER_OK;
}

/* ---- Stages ---- */

static void define_operand(const nninfer_node *node, nninfer_macros *macros) {
    window w = window_of(node);
    window_define(&w, macros);
    nninfer_define(macros, "X_HAS(line, segment)", "TAP_INSIDE(line, segment)");
    nninfer_define(
        macros, "X_AT(line, segment, unit)",
        "(TAP_AT(line, segment) + (GROUP_UNITS < N ? (unit) / GROUP_UNITS * SEGMENT : 0))");
}

enum { MAX_VECTORS = 6 }; /* that share the finding of a tap, on a CPU */

static const char *plan_direct(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    window w = window_of(node);
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t vector = tile->target->vector, vectors = tile->target->cooperative ? 1 : MAX_VECTORS;
    while (nninfer_ceil_div(sizes.n, vector) % vectors)
        vectors--;
    gemm_plan_panels(&sizes, tile, vectors * vector, sizes.k, vector, plan);
    window_plan_pieces(&w, nninfer_ceil_div(sizes.n, vectors * vector), 2 * vectors * sizes.segment,
                       tile, plan);
    if (tile->target->cooperative) { /* the weights are never on the chip */
        int64_t turns = nninfer_ceil_div(tile->rows * sizes.m * nninfer_ceil_div(sizes.n, vector),
                                         plan->parts * tile->items);
        plan->waits = (double)(turns * nninfer_ceil_div(
                                           sizes.k, sizes.segment == 1 && sizes.k <= 25 ? 4 : 1));
    }
    scale_costs(tile, (cost_factors){1, 1, 1, 1}, plan);
    return NULL;
}

static const nninfer_stage direct_stage = {
    .name = "direct",
    .source = direct_cl,
    .knobs = {"PANEL", "DEPTH", "HALF"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .plan = plan_direct,
    .define = gemm_define,
    .pack = gemm_pack,
};

#define STAGES \
    &gemm_cpu_blocks, &gemm_gpu_gemm, &gemm_gpu_split, &gemm_gpu_tensor, &gemm_gpu_warpgroup, \
        &direct_stage, &depthwise_stage, &gemm_cpu_pairs, &gemm_gpu_tensor_split, \
        &gpu_depthwise_stage, &gemm_gpu_pipeline, &gemm_cpu_indirect, &gemm_cpu_sparse, \
        &gemm_gpu_local_split, &gemm_gpu_stationary

static const nninfer_stage *const stages[] = {STAGES, NULL};
static const nninfer_stage *const image_stages[] = {STAGES, &winograd_stage, &tensor_pixels_stage,
                                                    NULL};

/* ---- Rewrites ---- */

/* Zeros that a pad adds around the image become the window's own padding. A run of pads stays:
 * one a round, it could use up the rounds. */
static const nninfer_value *absorb_pad(nninfer_graph *graph, const nninfer_node *node) {
    if (node->type->infer != infer)
        return NULL;
    const nninfer_node *pad = made_by(node->inputs[GEMM_X], pad_type.name);
    if (!pad || pad->settings[PAD_MODE].number != PAD_CONSTANT ||
        pad->settings[PAD_VALUE].number != 0 || made_by(pad->inputs[0], pad_type.name))
        return NULL;
    window w = window_of(node);
    if (w.width.auto_pad && nninfer_is_open(pad->output)) /* then calls differ in their padding */
        return NULL;
    const window_axis *const axes[] = {&w.width, &w.height, &w.depth};
    int64_t list[2 * WINDOW_AXES];
    int width_axis = node->output->shape.rank - 1 - w.channels_last;
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        for (int end = 0; end <= 1; end++) {
            int64_t amount = pad_amount(pad, axis, end);
            int back = width_axis - axis;
            bool slides = back >= 0 && back < w.axes;
            if (amount < 0 || (amount && !slides))
                return NULL;
            if (slides)
                list[(end + 1) * w.axes - 1 - back] =
                    amount + (end ? axes[back]->after : axes[back]->before);
        }
    nninfer_setting settings[CONV_SETTINGS + 1];
    memcpy(settings, node->settings, sizeof settings);
    settings[WINDOW_PADDING].list = list;
    settings[WINDOW_PADDING].length = 2 * (size_t)w.axes;
    settings[WINDOW_AUTO_PAD].number = AUTO_PAD_NONE;
    return nninfer_add_node(
        graph, node->type->name,
        NNINFER_INPUTS(pad->inputs[0], node->inputs[GEMM_WEIGHT], node->inputs[GEMM_BIAS]),
        settings);
}

static bool has_channels_first(const nninfer_node *node) {
    return node && node->type->infer == infer && !window_of(node).channels_last;
}

/* A convolution that another rewrite has just added gets its channels last in the next round. */
static const nninfer_value *fold(nninfer_graph *graph, const nninfer_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && has_channels_first(under_views(node->inputs[i])->producer))
            return NULL;
    if (has_channels_first(node))
        return NULL;
    const nninfer_value *folded = gemm_fold(graph, node, &conv1d_type);
    folded = folded ? folded : gemm_fold(graph, node, &conv2d_type);
    return folded ? folded : gemm_fold(graph, node, &conv3d_type);
}

/* On one pixel, as in squeeze-and-excite, it is a dense layer, which has stages for one line. */
static const nninfer_value *make_dense(nninfer_graph *graph, const nninfer_node *node) {
    if (node->type->infer != infer || has_channels_first(node) || nninfer_is_open(node->output))
        return NULL;
    gemm_sizes sizes = sizes_of(node);
    if (sizes.gathers || sizes.m != 1 || !sizes.k)
        return NULL;
    const nninfer_value *weight =
        add_reshape(graph, node->inputs[GEMM_WEIGHT], &(nninfer_shape){2, {sizes.n, sizes.k}});
    return nninfer_add_node(graph, "dense",
                            NNINFER_INPUTS(node->inputs[GEMM_X], weight, node->inputs[GEMM_BIAS]),
                            NNINFER_SETTINGS({"units", (double)sizes.n}));
}

static const nninfer_value *split(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *bias = node->inputs[GEMM_BIAS], *halves[2];
    int64_t units = sizes_of(node).n;
    nninfer_setting settings[CONV_SETTINGS + 1];
    memcpy(settings, node->settings, sizeof settings);
    if (units == 1 || settings[CONV_GROUPS].number > 1)
        return NULL;
    for (int half = 0; half < 2; half++) {
        const nninfer_value *inputs[] = {
            node->inputs[GEMM_X], add_half(graph, node->inputs[GEMM_WEIGHT], 0, half),
            bias ? add_half(graph, bias, bias->shape.rank - 1, half) : NULL};
        settings[CONV_OUT_CHANNELS].number = (double)half_size(units, half);
        halves[half] = nninfer_add_node(graph, node->type->name, inputs, 3, settings);
    }
    return add_joined(graph, halves, window_channel_axis(node));
}

/* ---- Descriptors ---- */

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x, int axes) {
    nninfer_setting settings[CONV_SETTINGS + 1] = {{0}};
    int64_t width = nninfer_width(x);
    bool whole = gemm_samples_integers(width);
    nninfer_shape pixels = {1 + axes, {-1, 1, 1, 1}};
    pixels.dims[axes] = width;
    x = window_sample(graph, x, axes, settings);
    static const int64_t ones[] = {1, 1, 1}, threes[] = {3, 3, 3}, margins[] = {2, 1, 2, 1};
    if (width == 33 && axes == 2) { /* for `winograd` */
        settings[WINDOW_KERNEL].list = threes;
        settings[WINDOW_STRIDE].list = ones;
        settings[WINDOW_PADDING].list = margins;
        settings[WINDOW_DILATION].length = 0;
    }
    if (whole) {
        x = add_reshape(graph, x, &pixels);
        settings[WINDOW_KERNEL].list = ones;
    }
    if (!x)
        return NULL;
    bool depthwise = width % 5 == 0 || (width % 8 == 0 && width != 64);
    int64_t channels = nninfer_width(x), groups = width == 64 ? 2 : depthwise ? channels : 1;
    int64_t units = groups * (width == 64  ? 16
                              : whole      ? 45
                              : !depthwise ? 19
                              : width % 8  ? axes
                                           : 1);
    const int64_t *kernel = settings[WINDOW_KERNEL].list;
    nninfer_shape shape = {2 + axes, {units, channels / groups, kernel[0], kernel[1], kernel[2]}};
    settings[CONV_OUT_CHANNELS] = (nninfer_setting){"out_channels", .number = (double)units};
    settings[CONV_GROUPS] = (nninfer_setting){"groups", .number = (double)groups};
    const nninfer_value *weight = nninfer_add_random(graph, &shape, 1, -1, 1);
    if (whole)
        gemm_quantize_sample(graph, &x, &weight);
    return add_conv(graph, x, weight,
                    nninfer_add_random(graph, &(nninfer_shape){1, {units}}, 2, -1, 1), settings);
}

static const nninfer_value *sample_1d(nninfer_graph *graph, const nninfer_value *x) {
    return sample(graph, x, 1);
}

static const nninfer_value *sample_2d(nninfer_graph *graph, const nninfer_value *x) {
    return sample(graph, x, 2);
}

static const nninfer_value *sample_3d(nninfer_graph *graph, const nninfer_value *x) {
    return sample(graph, x, 3);
}

static const nninfer_operand operands[] = {
    {"x", NNINFER_OPERAND_FACTOR, "the input"},
    {"weight", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_HALVED | NNINFER_OPERAND_PACKED,
     "[out_channels, channels / groups, kernel_size...] in either layout, as in PyTorch"},
    {"bias", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL, "[out_channels]"},
    {0},
};

static const nninfer_attribute attributes[] = {CONV_ATTRIBUTES, {0}};

#define CONV(...) \
    { \
        {.size = sizeof(nninfer_layer_type), \
         .operands = operands, \
         .attributes = attributes, \
         .infer = infer, \
         .reference = reference, \
         .pass_axis = window_pass_axis, \
         .bounds_axis = window_bounds_axis, \
         .infer_sizes = window_infer_sizes, \
         .takes_half = true, \
         .split = split, \
         __VA_ARGS__}, \
            sizes_of, define_operand \
    }

const gemm_type conv1d_type = CONV(.name = "conv1d", .help = "A convolution along one axis",
                                   .sample = sample_1d, .stages = stages);
const gemm_type conv2d_type = CONV(.name = "conv2d", .help = "A convolution over an image",
                                   .sample = sample_2d, .stages = image_stages);
const gemm_type conv3d_type = CONV(.name = "conv3d", .help = "A convolution over a volume",
                                   .sample = sample_3d, .stages = stages);

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "spatial",
    .onnx = spatial_onnx,
    .rewrites = NNINFER_REWRITES({"absorb_pad", absorb_pad},
                                 {"channels_last", spatial_put_channels_last, NNINFER_PHASE_LAYOUT,
                                  NNINFER_REWRITE_REQUIRED},
                                 {"separate_pool", spatial_separate_pool, NNINFER_PHASE_FOLD},
                                 {"one_pixel", make_dense, NNINFER_PHASE_FOLD},
                                 {"fold_conv", fold, NNINFER_PHASE_FOLD}),
};

const nninfer_layer_type *const spatial_layers[] = {&conv1d_type.layer,
                                                    &conv2d_type.layer,
                                                    &conv3d_type.layer,
                                                    &conv_transpose1d_type,
                                                    &conv_transpose2d_type,
                                                    &conv_transpose3d_type,
                                                    &col2im_type,
                                                    &max_pool1d_type,
                                                    &max_pool2d_type,
                                                    &max_pool3d_type,
                                                    &max_pool_indices_type,
                                                    &avg_pool1d_type,
                                                    &avg_pool2d_type,
                                                    &avg_pool3d_type,
                                                    &pad_type,
                                                    &resize_type,
                                                    &grid_sample_type,
                                                    &roi_align_type,
                                                    &depth_to_space_type,
                                                    &space_to_depth_type,
                                                    &local_response_norm_type,
                                                    &rules,
                                                    &resize_rules,
                                                    &sampling_rules,
                                                    NULL};
