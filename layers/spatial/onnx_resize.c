/* Resize, and Upsample before it. */
#include "layers/common/onnx.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/resize.h"

typedef struct {
    int rank, count;
    int axes[NNINFER_MAX_RANK]; /* the `count` axes that the node's lists refer to */
    nninfer_size sizes[NNINFER_MAX_RANK];
    int64_t up[NNINFER_MAX_RANK], down[NNINFER_MAX_RANK];
    bool scaled;
} request;

/* The first fraction in the scale's continued fraction that rounds to it: 3 / 5 for 0.6, whose
 * float is a little more. Frameworks compute in float32, and so land on the same whole numbers. */
static bool find_fraction(float scale, int64_t *up, int64_t *down) {
    double rest = scale, last[2] = {0, 1}, now[2] = {1, 0};
    while (scale > 0 && (float)(now[0] / now[1]) != scale) {
        double whole = floor(rest);
        for (int i = 0; i < 2; i++) {
            double next = whole * now[i] + last[i];
            last[i] = now[i];
            now[i] = next;
        }
        if (!(now[0] <= RESIZE_LIMIT && now[1] <= RESIZE_LIMIT))
            return false;
        rest = 1 / (rest - whole);
    }
    *up = (int64_t)now[0];
    *down = (int64_t)now[1];
    return *down > 0;
}

static bool read_scales(nninfer_onnx_node *node, const nninfer_value *scales, request *wanted) {
    if (scales->count != wanted->count) {
        nninfer_graph_fail(node->graph, "it needs a scale for each of %d axes", wanted->count);
        return false;
    }
    scales = nninfer_read_back(node->graph, scales, 0);
    if (!scales)
        return false;
    const void *data = nninfer_fix_constant(scales);
    for (int i = 0; i < wanted->count; i++) {
        float scale = (float)nninfer_get_real(scales->type, data, i);
        if (!find_fraction(scale, &wanted->up[wanted->axes[i]], &wanted->down[wanted->axes[i]])) {
            nninfer_graph_fail(node->graph, "a scale cannot be %g", scale);
            return false;
        }
    }
    return wanted->scaled = true;
}

/* One scale for all the listed axes: the largest that fits their sizes, or the least that fills. */
static void keep_aspect(const nninfer_value *x, bool fits, request *wanted) {
    int64_t up = 0, down = 0;
    for (int i = 0; i < wanted->count; i++) {
        int64_t count = nninfer_size_fix(wanted->sizes[wanted->axes[i]]);
        int64_t size = nninfer_max(1, nninfer_size_fix(nninfer_size_of(x, wanted->axes[i])));
        if (!down || (count * down < up * size) == fits) {
            up = count;
            down = size;
        }
    }
    for (int i = 0; i < wanted->count; i++) {
        int axis = wanted->axes[i];
        wanted->sizes[axis] = NUMBER((2 * x->shape.dims[axis] * up + down) / (2 * down));
        wanted->up[axis] = up;
        wanted->down[axis] = down;
    }
    wanted->scaled = true;
}

static bool read_sizes(nninfer_onnx_node *node, const char *policy, request *wanted) {
    nninfer_onnx_size_list sizes = nninfer_onnx_sizes(node, NULL, 3);
    if (sizes.length != (size_t)wanted->count) {
        nninfer_graph_fail(node->graph, "it needs scales, or a size for each of %d axes",
                           wanted->count);
        return false;
    }
    bool stretches = !strcmp(policy, "stretch"), fits = !strcmp(policy, "not_larger");
    if (!stretches && !fits && strcmp(policy, "not_smaller") != 0) {
        nninfer_graph_fail(node->graph, "keep_aspect_ratio_policy cannot be '%s'", policy);
        return false;
    }
    for (int i = 0; i < wanted->count; i++) {
        int axis = wanted->axes[i];
        if (stretches && same_size(sizes.items[i], nninfer_size_of(node->inputs[0], axis)))
            continue;
        if (!nninfer_size_less(NUMBER(0), sizes.items[i]) || sizes.items[i].value > RESIZE_LIMIT) {
            nninfer_graph_fail(node->graph, "a size cannot be %lld",
                               (long long)sizes.items[i].value);
            return false;
        }
        wanted->sizes[axis] = sizes.items[i];
    }
    if (!stretches)
        keep_aspect(node->inputs[0], fits, wanted);
    return true;
}

/* The region for every axis. An axis that it crops is resized even if it keeps its size. */
static const nninfer_value *read_region(nninfer_onnx_node *node, request *wanted) {
    nninfer_graph *graph = node->graph;
    const nninfer_value *roi = add_onnx_cast(graph, nninfer_onnx_input(node, 1), NNINFER_FLOAT32);
    if (!roi || roi->shape.rank != 1 || roi->count != 2 * (int64_t)wanted->count)
        return nninfer_graph_fail(graph, "its roi needs two numbers for each of %d axes",
                                  wanted->count);
    const float *known = roi->data ? nninfer_fix_constant(roi) : NULL;
    int64_t picks[2 * NNINFER_MAX_RANK] = {0};
    for (int i = 0; i < wanted->count; i++) {
        int axis = wanted->axes[i];
        picks[axis] = i;
        picks[wanted->rank + axis] = wanted->count + i;
        bool whole = known && known[i] == 0 && known[wanted->count + i] == 1;
        if (!whole && !wanted->sizes[axis].value && wanted->up[axis] == wanted->down[axis])
            wanted->sizes[axis] = nninfer_size_of(node->inputs[0], axis);
    }
    nninfer_shape shape = {1, {2 * (int64_t)wanted->rank}};
    return add_binary(graph, "gather", roi,
                      nninfer_add_constant(graph, NNINFER_INT64, &shape, picks));
}

static nninfer_setting read_choice(nninfer_onnx_node *node, const char *name, int setting,
                                   int preset) {
    const nninfer_attribute *attribute = &resize_type.attributes[setting];
    return (nninfer_setting){attribute->name, onnx_choice(node, name, attribute->choices, preset)};
}

/* Before opset 11, the nearest neighbour is the next one on an axis that shrinks. */
static const nninfer_value *shrink_first(nninfer_graph *graph, const nninfer_value *x,
                                         request *wanted) {
    int64_t up[NNINFER_MAX_RANK], down[NNINFER_MAX_RANK];
    size_t rank = (size_t)wanted->rank;
    for (size_t axis = 0; axis < rank; axis++) {
        up[axis] = nninfer_min(wanted->up[axis], down[axis] = wanted->down[axis]);
        wanted->up[axis] = nninfer_max(wanted->up[axis], down[axis]);
    }
    return nninfer_add_node(graph, "resize", &x, 1,
                            NNINFER_SETTINGS({"scale", .list = up, .length = rank},
                                             {"divisor", .list = down, .length = rank},
                                             {"coordinates", ASYMMETRIC},
                                             {"rounding", ROUND_CEIL}));
}

static bool read_request(nninfer_onnx_node *node, bool old, request *wanted) {
    nninfer_onnx_list axes = nninfer_onnx_ints(node, "axes", -1);
    int rank = node->inputs[0]->shape.rank;
    if (axes.length > (size_t)rank) {
        nninfer_graph_fail(node->graph, "it lists more axes than its input has");
        return false;
    }
    *wanted = (request){rank, axes.length ? (int)axes.length : rank};
    for (int i = 0; i < rank; i++) {
        wanted->axes[i] =
            (size_t)i < axes.length ? nninfer_onnx_axis(node, rank, axes.items[i]) : i;
        wanted->up[i] = wanted->down[i] = 1;
    }
    const char *policy = nninfer_onnx_string(node, "keep_aspect_ratio_policy", "stretch");
    const nninfer_value *scales = nninfer_onnx_constant(node, "scales");
    scales = scales ? scales : nninfer_onnx_input(node, old ? 1 : 2);
    return scales && scales->count ? read_scales(node, scales, wanted)
                                   : read_sizes(node, policy, wanted);
}

static const nninfer_value *map_resize(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    bool old = node->opset < 11 || node->op->name[0] == 'U';
    nninfer_setting settings[RESIZE_SETTINGS + 1] = {
        [RESIZE_MODE] = read_choice(node, "mode", RESIZE_MODE, MODE_NEAREST),
        read_choice(node, "coordinate_transformation_mode", RESIZE_COORDINATES,
                    old ? ASYMMETRIC : HALF_PIXEL),
        read_choice(node, "nearest_mode", RESIZE_ROUNDING, old ? ROUND_FLOOR : ROUND_PREFER_FLOOR),
        {"cubic_a", nninfer_onnx_float(node, "cubic_coeff_a", -0.75F)},
        {"exclude_outside", nninfer_onnx_int(node, "exclude_outside", 0) != 0},
        {"antialias", nninfer_onnx_int(node, "antialias", 0) != 0},
        {"fill", nninfer_onnx_float(node, "extrapolation_value", 0)}};
    request wanted;
    if (!read_request(node, old, &wanted))
        return NULL;
    bool copies = settings[RESIZE_MODE].number == MODE_NEAREST;
    const nninfer_value *x = node->inputs[0], *roi = NULL;
    nninfer_type type = x->type;
    if (settings[RESIZE_COORDINATES].number == TF_CROP_AND_RESIZE)
        roi = read_region(node, &wanted);
    if (old && copies)
        x = shrink_first(graph, x, &wanted);
    size_t rank = (size_t)wanted.rank, scales = wanted.scaled ? rank : 0;
    settings[RESIZE_SIZE] = (nninfer_setting){"size", .sizes = wanted.sizes, .length = rank};
    settings[RESIZE_SCALE] = (nninfer_setting){"scale", .list = wanted.up, .length = scales};
    settings[RESIZE_DIVISOR] = (nninfer_setting){"divisor", .list = wanted.down, .length = scales};
    x = copies ? x : add_onnx_cast(graph, x, NNINFER_FLOAT32);
    x = nninfer_add_node(graph, "resize", NNINFER_INPUTS(x, roi), settings);
    return x && x->type != type ? add_onnx_cast(graph, add_unary(graph, "round", x), type) : x;
}

static const nninfer_onnx_operator operators[] = {
    {"Resize", map_resize},
    {"Upsample", map_resize},
    {0},
};

const nninfer_layer_type resize_rules = {
    .size = sizeof(nninfer_layer_type), .name = "resizing", .onnx = operators};
