/* Transposed convolution, as a plain one. With a stride of s, each of s neighbouring outputs meets
 * its own s-th of the taps. So one convolution computes all s as further channels, which a shuffle
 * then spreads out, and no product is spent on the zeros between the inputs.
 *
 * Where the outputs meet unequal numbers of taps, zeros would have to fill out that weight, and an
 * infinite input would give NaN too far away. Each input's whole window is then computed instead,
 * and the windows are added up. */
#include "layers/shape/reshape.h"
#include "layers/spatial/spatial.h"
#include "layers/strided/strided.h"

#include <inttypes.h>

/* The plain convolution, and what is cut from the ends of its shuffled output. */
typedef struct {
    int64_t taps[WINDOW_AXES], dilations[WINDOW_AXES], padding[2 * WINDOW_AXES];
    int64_t strides[WINDOW_AXES], cuts[WINDOW_AXES][2];
    int64_t all_taps, phases;
} plain_form;

static plain_form plain_form_of(const transposed_window *w) {
    plain_form form = {.all_taps = 1, .phases = 1};
    for (int i = 0; i < w->axes; i++) {
        const window_axis *axis = &w->along[i];
        int64_t stride = form.strides[i] = axis->stride, span = window_span(axis);
        form.taps[i] = stride == 1 ? axis->taps : nninfer_ceil_div(span, stride);
        form.dilations[i] = stride == 1 ? axis->dilation : 1;
        int64_t reach = (form.taps[i] - 1) * form.dilations[i], past = span - axis->after;
        int64_t before = form.padding[i] = nninfer_max(0, reach - axis->before / stride);
        int64_t after = form.padding[w->axes + i] = nninfer_max(0, past - 1) / stride;
        form.cuts[i][0] = axis->before - stride * (reach - before);
        form.cuts[i][1] = stride * (after + 1) - past;
        form.all_taps *= form.taps[i];
        form.phases *= stride;
    }
    return form;
}

static bool has_plain_form(const transposed_window *w) {
    bool has = true;
    for (const window_axis *axis = w->along; axis < w->along + w->axes; axis++)
        has &= axis->stride == 1 || (axis->taps % axis->stride == 0 && axis->dilation == 1);
    return has;
}

/* For each phase and tap of the plain form, the weight's own tap. */
static const nninfer_value *add_picks(nninfer_graph *graph, const transposed_window *w,
                                      const plain_form *form) {
    void *data = NULL;
    const nninfer_value *picks = nninfer_add_blank(
        graph, NNINFER_INT64, &(nninfer_shape){2, {form->phases, form->all_taps}}, &data);
    for (int64_t k = 0; picks && k < picks->count; k++) {
        int64_t phase = k / form->all_taps, tap = k % form->all_taps, pick = 0, inner = 1;
        for (int i = w->axes - 1; i >= 0; i--) {
            const window_axis *axis = &w->along[i];
            int64_t back = (form->taps[i] - 1 - tap % form->taps[i]) * form->dilations[i];
            int64_t at = back * axis->stride + phase % axis->stride;
            pick += at / axis->dilation * inner;
            inner *= axis->taps;
            phase /= axis->stride;
            tap /= form->taps[i];
        }
        ((int64_t *)data)[k] = pick;
    }
    return picks;
}

/* Its output channels go by group, then phase, and then the weight's own. */
static const nninfer_value *add_plain_weight(nninfer_graph *graph, const nninfer_value *weight,
                                             const transposed_window *w, const plain_form *form) {
    static const int64_t perm[] = {0, 3, 2, 1, 4};
    int64_t inputs = weight->shape.dims[0] / w->groups, units = weight->shape.dims[1];
    nninfer_shape shape = {2 + w->axes, {w->groups * form->phases * units, inputs}};
    memcpy(shape.dims + 2, form->taps, sizeof form->taps);
    const nninfer_value *picks = add_picks(graph, w, form);
    weight = add_reshape(graph, weight, &(nninfer_shape){4, {w->groups, inputs, units, -1}});
    weight = nninfer_add_node(graph, "gather", NNINFER_INPUTS(weight, picks),
                              NNINFER_SETTINGS({"axis", 3}));
    weight = nninfer_add_node(graph, "transpose", &weight, 1,
                              NNINFER_SETTINGS({"perm", .list = perm, .length = 5}));
    return add_reshape(graph, weight, &shape);
}

static const nninfer_value *add_cut(nninfer_graph *graph, const nninfer_value *y, int axes,
                                    const plain_form *form) {
    int64_t starts[NNINFER_MAX_RANK] = {0}, ends[NNINFER_MAX_RANK];
    int rank = y ? y->shape.rank : 0, first = rank - 1 - axes;
    bool any = false;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t *cut =
            axis >= first && axis < rank - 1 ? form->cuts[axis - first] : (int64_t[]){0, 0};
        starts[axis] = cut[0];
        ends[axis] = cut[1] ? -cut[1] : STRIDED_OPEN_END;
        any |= cut[0] || cut[1];
    }
    return any ? nninfer_add_node(
                     graph, "slice", &y, 1,
                     NNINFER_SETTINGS({"starts", .list = starts, .length = (size_t)rank},
                                      {"ends", .list = ends, .length = (size_t)rank}))
               : y;
}

static bool suits(nninfer_graph *graph, const nninfer_value *x, const nninfer_value *weight,
                  const nninfer_value *bias, const transposed_window *w) {
    const nninfer_shape *shape = &weight->shape;
    bool fits = shape->rank == 2 + w->axes && weight->count && w->groups > 0 &&
                shape->dims[0] == nninfer_width(x) && shape->dims[0] % w->groups == 0;
    for (int i = 0; fits && i < w->axes; i++) {
        const window_axis *axis = &w->along[i];
        fits = shape->dims[2 + i] == axis->taps;
        nninfer_size last = size_plus(nninfer_size_of(x, x->shape.rank - 1 - w->axes + i), -1);
        if (!nninfer_size_less(NUMBER(axis->before + axis->after - window_span(axis)),
                               nninfer_size_mul(last, NUMBER(axis->stride)))) {
            nninfer_graph_fail(graph, "the padding leaves nothing of the output");
            return false;
        }
    }
    if (!fits || (bias && bias->count != shape->dims[1] * w->groups)) {
        nninfer_graph_fail(graph,
                           "the weight %s and its bias do not suit the kernel's size, or "
                           "%" PRId64 " channels in %" PRId64 " groups",
                           nninfer_shape_text(shape).text, nninfer_width(x), w->groups);
        return false;
    }
    return true;
}

static const nninfer_value *add_by_windows(nninfer_graph *graph, const nninfer_value *x,
                                           const nninfer_value *weight, const nninfer_value *bias,
                                           const transposed_window *w) {
    static const int64_t ones[] = {1, 1, 1}, perm[] = {0, 3, 2, 1};
    int64_t inputs = weight->shape.dims[0] / w->groups, units = weight->shape.dims[1];
    int64_t all_units = weight->count / inputs;
    weight = add_reshape(graph, weight, &(nninfer_shape){4, {w->groups, inputs, units, -1}});
    weight = nninfer_add_node(graph, "transpose", &weight, 1,
                              NNINFER_SETTINGS({"perm", .list = perm, .length = 4}));
    weight =
        add_reshape(graph, weight, &(nninfer_shape){2 + w->axes, {all_units, inputs, 1, 1, 1}});
    const nninfer_setting settings[CONV_SETTINGS + 1] = {
        {"kernel_size", .list = ones, .length = (size_t)w->axes},
        {"stride"},
        {"padding"},
        {"dilation"},
        {"auto_pad"},
        {"layout", CHANNELS_LAST},
        {"out_channels", (double)all_units},
        {"groups", (double)w->groups}};
    x = add_col2im(graph, add_conv(graph, x, weight, NULL, settings), w);
    return bias ? add_binary(graph, "add", x, add_reshape(graph, bias, &(nninfer_shape){1, {-1}}))
                : x;
}

const nninfer_value *add_conv_transpose(nninfer_graph *graph, const nninfer_value *x,
                                        const nninfer_value *weight, const nninfer_value *bias,
                                        const transposed_window *w) {
    if (!x || !weight || !suits(graph, x, weight, bias, w))
        return NULL;
    if (!has_plain_form(w))
        return add_by_windows(graph, x, weight, bias, w);
    plain_form form = plain_form_of(w);
    size_t axes = (size_t)w->axes;
    int64_t units = weight->shape.dims[1], all_units = w->groups * form.phases * units;
    if (bias) {
        bias = add_reshape(graph, bias, &(nninfer_shape){3, {w->groups, 1, units}});
        bias = add_shaped(graph, "expand", bias, &(open_shape){2, {{form.phases}, {1}}});
        bias = add_reshape(graph, bias, &(nninfer_shape){1, {all_units}});
    }
    const nninfer_setting settings[CONV_SETTINGS + 1] = {
        {"kernel_size", .list = form.taps, .length = axes},
        {"stride"},
        {"padding", .list = form.padding, .length = 2 * axes},
        {"dilation", .list = form.dilations, .length = axes},
        {"auto_pad"},
        {"layout", CHANNELS_LAST},
        {"out_channels", (double)all_units},
        {"groups", (double)w->groups}};
    x = add_conv(graph, x, add_plain_weight(graph, weight, w, &form), bias, settings);
    return add_cut(graph, add_blocks_to_space(graph, x, w->axes, form.strides, w->groups), w->axes,
                   &form);
}

void transposed_axis_fit(window_axis *axis, int64_t output_padding, int64_t past_last_input) {
    int64_t total = nninfer_max(0, window_span(axis) + output_padding - past_last_input);
    axis->before = (total + (axis->auto_pad != AUTO_PAD_SAME_UPPER)) / 2;
    axis->after = window_span(axis) - past_last_input - axis->before;
}

bool transposed_window_read(nninfer_graph *graph, const nninfer_setting *settings, int axes,
                            transposed_window *w) {
    const nninfer_setting *extra = &settings[CONV_OUTPUT_PADDING];
    *w = (transposed_window){axes, (int64_t)settings[CONV_GROUPS].number};
    for (int i = WINDOW_KERNEL; i <= CONV_OUTPUT_PADDING; i++)
        for (size_t k = 0; k < settings[i].length; k++)
            if (k >= (size_t)axes * (i == WINDOW_PADDING ? 2 : 1) ||
                settings[i].list[k] < (i != WINDOW_PADDING && i != CONV_OUTPUT_PADDING) ||
                settings[i].list[k] > WINDOW_LIMIT) {
                nninfer_graph_fail(graph, "its %s does not suit a window of %d axes",
                                   settings[i].name, axes);
                return false;
            }
    for (int i = 0; i < axes; i++) {
        window_axis *axis = &w->along[i];
        int64_t more = extra->length ? extra->list[(size_t)i % extra->length] : 0;
        *axis = window_axis_in(settings, axes, i, false);
        axis->after -= more;
        if (axis->auto_pad)
            transposed_axis_fit(axis, more, axis->stride);
    }
    return true;
}

/* ---- Descriptors ---- */

static const nninfer_value *compose(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *x = node->inputs[GEMM_X], *weight = node->inputs[GEMM_WEIGHT];
    int axes = window_axes_named(node->type->name);
    bool last = node->settings[WINDOW_LAYOUT].number == CHANNELS_LAST;
    transposed_window w;
    if (window_check(node, axes) != NNINFER_OK)
        return nninfer_graph_fail(graph, "%s", nninfer_error());
    if (!transposed_window_read(graph, node->settings, axes, &w))
        return NULL;
    if (weight->shape.rank < 2 ||
        (double)(weight->shape.dims[1] * w.groups) != node->settings[CONV_OUT_CHANNELS].number)
        return nninfer_graph_fail(
            graph, "the weight is %s, not [channels, out_channels / groups, kernel_size...]",
            nninfer_shape_text(&weight->shape).text);
    x = add_conv_transpose(graph, last ? x : add_channels_last(graph, x, axes), weight,
                           node->inputs[GEMM_BIAS], &w);
    return last ? x : add_channels_first(graph, x, axes);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x, int axes,
                                   const char *type) {
    static const int64_t three = 3, stride[] = {2, 1, 1}, one = 1;
    nninfer_shape image = {1 + axes, {1, 1, 1, 1}}, shape = {2 + axes, {1, 2, 3, 3, 3}};
    image.dims[axes] = x->count;
    x = add_reshape(graph, x, &image);
    return nninfer_add_node(
        graph, type, NNINFER_INPUTS(x, nninfer_add_random(graph, &shape, 1, -1, 1)),
        NNINFER_SETTINGS({"kernel_size", .list = &three, .length = 1},
                         {"stride", .list = stride, .length = (size_t)axes},
                         {"padding", .list = &one, .length = 1}, {"out_channels", 2}));
}

static const nninfer_operand operands[] = {
    {"x", 0, "the input"},
    {"weight", NNINFER_OPERAND_WEIGHT,
     "[channels, out_channels / groups, kernel_size...] in either layout, as in PyTorch"},
    {"bias", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL, "[out_channels]"},
    {0},
};

static const nninfer_attribute attributes[] = {
    CONV_ATTRIBUTES,
    {"output_padding", NNINFER_ATTRIBUTE_INTS, "further outputs at the end of each axis",
     .max = WINDOW_LIMIT},
    {0},
};

#define TRANSPOSED(id, axes, text) \
    static const nninfer_value *sample_##id(nninfer_graph *graph, const nninfer_value *x) { \
        return sample(graph, x, axes, #id); \
    } \
    const nninfer_layer_type id##_type = {.size = sizeof(nninfer_layer_type), \
                                          .name = #id, \
                                          .help = (text), \
                                          .operands = operands, \
                                          .attributes = attributes, \
                                          .compose = compose, \
                                          .sample = sample_##id}

TRANSPOSED(conv_transpose1d, 1, "A transposed convolution along one axis");
TRANSPOSED(conv_transpose2d, 2, "A transposed convolution over an image");
TRANSPOSED(conv_transpose3d, 3, "A transposed convolution over a volume");
