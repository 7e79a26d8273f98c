/* Group and instance normalisation. Each statistic is a mean by channel, and then by group, of the
 * image as it is; so the channels may stay last, where a convolution left them. */
#include "layers/common/sizes.h"
#include "layers/normalize/normalize.h"
#include "layers/shape/reshape.h"

#include <inttypes.h>

enum { EPSILON, GROUPS, AXIS };

/* Where the channels are, and the axes that each statistic spans. */
typedef struct {
    int axis;
    int64_t groups, spanned[NNINFER_MAX_RANK];
    size_t spanned_count;
} grouping;

static const nninfer_value *add_mean(nninfer_graph *graph, const nninfer_value *x,
                                     const int64_t *axes, size_t count) {
    return count ? nninfer_add_node(
                       graph, "reduce_mean", &x, 1,
                       NNINFER_SETTINGS({"axes", .list = axes, .length = count}, {"keepdims", 1}))
                 : x;
}

/* For each channel, the mean of its group. */
static const nninfer_value *add_group_mean(nninfer_graph *graph, const nninfer_value *x,
                                           const grouping *how) {
    const nninfer_value *means = add_mean(graph, x, how->spanned, how->spanned_count);
    if (!means || means->shape.dims[how->axis] == how->groups)
        return means;
    int64_t members = means->shape.dims[how->axis] / how->groups;
    x = add_reshape(graph, means, &(nninfer_shape){2, {-1, members}});
    x = add_mean(graph, x, &(int64_t){1}, 1);
    return add_reshape(graph, add_shaped(graph, "expand", x, &(open_shape){1, {{members}}}),
                       &means->shape);
}

/* A parameter has a number for each channel, or for each group. */
static const nninfer_value *by_channel(nninfer_graph *graph, const nninfer_value *parameter,
                                       const nninfer_value *x, const grouping *how) {
    int64_t channels = x->shape.dims[how->axis];
    if (parameter->count != channels && parameter->count != how->groups)
        return nninfer_graph_fail(graph,
                                  "a parameter of shape %s does not suit %" PRId64 " channels",
                                  nninfer_shape_text(&parameter->shape).text, channels);
    nninfer_shape shape = {x->shape.rank - how->axis, {channels, 1, 1, 1, 1, 1, 1, 1}};
    open_shape members = {1, {{channels / parameter->count}}};
    if (parameter->count != channels)
        parameter = add_shaped(
            graph, "expand", add_reshape(graph, parameter, &(nninfer_shape){2, {-1, 1}}), &members);
    return add_reshape(graph, parameter, &shape);
}

/* The axes before `first` count images. */
static const nninfer_value *add_group_norm(nninfer_graph *graph, const nninfer_value *const *inputs,
                                           int first, grouping how, double epsilon) {
    const nninfer_value *x = inputs[NORM_X];
    if (x->type != NNINFER_FLOAT32 || x->shape.rank <= how.axis)
        return nninfer_graph_fail(graph, "it takes float32 with channels, not %s %s",
                                  nninfer_type_name(x->type), nninfer_shape_text(&x->shape).text);
    int64_t channels = nninfer_size_fix(nninfer_size_of(x, how.axis));
    if (!x->count)
        return x;
    how.groups = how.groups ? how.groups : channels;
    if (how.groups < 0 || channels % how.groups)
        return nninfer_graph_fail(graph, "%" PRId64 " groups do not divide %" PRId64 " channels",
                                  how.groups, channels);
    for (int axis = first; axis < x->shape.rank; axis++)
        if (axis != how.axis)
            how.spanned[how.spanned_count++] = axis;
    const nninfer_value *y = add_binary(graph, "sub", x, add_group_mean(graph, x, &how));
    const nninfer_value *spread = add_group_mean(graph, add_binary(graph, "mul", y, y), &how);
    spread = add_binary(graph, "add", spread, nninfer_add_scalar(graph, (float)epsilon));
    const nninfer_value *scale = inputs[NORM_WEIGHT]
                                     ? by_channel(graph, inputs[NORM_WEIGHT], x, &how)
                                     : nninfer_add_scalar(graph, 1);
    y = add_binary(graph, "mul", y,
                   add_binary(graph, "div", scale, add_unary(graph, "sqrt", spread)));
    return inputs[NORM_BIAS]
               ? add_binary(graph, "add", y, by_channel(graph, inputs[NORM_BIAS], x, &how))
               : y;
}

static const nninfer_value *compose(nninfer_graph *graph, const nninfer_node *node) {
    grouping how = {.groups = (int64_t)node->settings[GROUPS].number};
    if (nninfer_resolve_axis(&node->inputs[NORM_X]->shape, (int64_t)node->settings[AXIS].number,
                             &how.axis))
        return nninfer_graph_fail(graph, "%s", nninfer_error());
    return add_group_norm(graph, node->inputs, 0, how, node->settings[EPSILON].number);
}

static const nninfer_value *map_group_norm(nninfer_onnx_node *node) {
    (void)nninfer_onnx_has(node, "stash_type"); /* the least precision of the statistics */
    int64_t groups = nninfer_onnx_int(node, "num_groups", 0);
    return add_group_norm(node->graph, node->inputs, 1, (grouping){1, groups ? groups : -1},
                          nninfer_onnx_float(node, "epsilon", 1e-5F));
}

/* PyTorch writes a group norm as an instance norm of the image reshaped to [batch, groups, -1]. */
static const nninfer_value *map_instance_norm(nninfer_onnx_node *node) {
    const nninfer_value *x = node->inputs[NORM_X];
    const nninfer_value *inputs[] = {x, node->inputs[NORM_WEIGHT], node->inputs[NORM_BIAS]};
    const nninfer_value *image = made_by(x, "reshape") ? x->producer->inputs[0] : x;
    grouping how = {1, x->shape.rank > 1 ? nninfer_size_fix(nninfer_size_of(x, 1)) : 0};
    if (how.groups && image->shape.rank > 2 && !has_open_axis(image, 1) &&
        same_size(nninfer_size_of(image, 0), nninfer_size_of(x, 0)) &&
        image->shape.dims[1] % how.groups == 0 && inputs[NORM_WEIGHT]->count == how.groups &&
        inputs[NORM_BIAS]->count == how.groups)
        inputs[NORM_X] = image;
    const nninfer_value *y =
        add_group_norm(node->graph, inputs, 1, how, nninfer_onnx_float(node, "epsilon", 1e-5F));
    return inputs[NORM_X] == x ? y : add_reshape(node->graph, y, &x->shape);
}

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    const nninfer_value *weight = nninfer_add_random(graph, &(nninfer_shape){1, {6}}, 1, -2, 2);
    x = add_binary(graph, "add", add_reshape(graph, x, &(nninfer_shape){2, {-1, 1}}), weight);
    return nninfer_add_node(graph, "group_norm", NNINFER_INPUTS(x, weight, weight),
                            NNINFER_SETTINGS({"groups", 2}, {"axis", -1}));
}

const nninfer_layer_type group_norm_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "group_norm",
    .help = "Gives each group of channels mean 0 and variance 1, then scales and shifts it",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"weight", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL,
             "a scale for each channel"},
            {"bias", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL, "a shift for each channel"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            NORMALIZE_EPSILON_ROW,
            {"groups", NNINFER_ATTRIBUTE_INT,
             "how many; by default one for each channel, which is instance norm", .max = 1 << 30},
            {"axis", NNINFER_ATTRIBUTE_INT, "the channels' axis", .min = -NNINFER_MAX_RANK,
             .max = NNINFER_MAX_RANK - 1},
            {0},
        },
    .compose = compose,
    .sample = sample,
    .onnx = NNINFER_ONNX({"GroupNormalization", map_group_norm, .inputs = 3},
                         {"InstanceNormalization", map_instance_norm, .inputs = 3, .since = 1}),
};
