/* Making one copy of several. A strided copy reads any walk of its input, so slices, transposes,
 * shuffles and repeats that follow each other, and joins of them, need only one pass over memory.
 */
#include "layers/strided/strided.h"

#include <math.h>

enum { MAX_DEPTH = 32, MAX_JOINED = 32 };

/* Roughly, in instructions. Neighbours are read by vectors, a line at a time, and others one by
 * one. */
static double cost_of(const strided_walk *walk) {
    int last = walk->shape.rank - 1;
    double width = last < 0 ? 1 : (double)walk->shape.dims[last];
    return (double)nninfer_shape_count(&walk->shape) *
           (last < 0 || walk->strides[last] == 1 ? 1 + 16 / width : 3 + 16 / fmax(width, 8));
}

/* Traces `value` back through views and one copy, whose cost it adds to `saved` if nothing else
 * uses that. NULL if there is none, or if its walk describes only the capacity. */
static const nninfer_value *trace_copy(const nninfer_value *value, strided_walk *walk,
                                       double *saved, bool *sole) {
    const nninfer_value *made = under_views(value);
    const nninfer_node *node = made->producer;
    if (!node || node->type->stages != strided_stages || nninfer_is_open(node->inputs[0]) ||
        nninfer_is_open(made))
        return NULL;
    strided_walk own = strided_walk_of(node), split = strided_split_for(&own, walk);
    const nninfer_value *source = strided_trace(made, &split);
    if (!source)
        return NULL;
    *walk = split;
    *sole &= sole_source(value) != NULL;
    *saved += *sole ? cost_of(&own) : 0;
    return source;
}

static const nninfer_value *add_walk(nninfer_graph *graph, const nninfer_value *x,
                                     const strided_walk *walk, const nninfer_shape *shape) {
    size_t rank = (size_t)walk->shape.rank;
    x = nninfer_add_node(graph, "as_strided", &x, 1,
                         NNINFER_SETTINGS({"shape", .list = walk->shape.dims, .length = rank},
                                          {"strides", .list = walk->strides, .length = rank},
                                          {"offset", (double)walk->first}));
    return add_reshape(graph, x, shape);
}

static const nninfer_value *merge_chain(nninfer_graph *graph, const nninfer_node *node) {
    strided_walk walk = strided_walk_of(node);
    double saved = cost_of(&walk);
    bool sole = true;
    walk = strided_merged(&walk);
    const nninfer_value *source = trace_copy(node->inputs[0], &walk, &saved, &sole);
    return source && sole && cost_of(&walk) <= saved
               ? add_walk(graph, source, &walk, &node->output->shape)
               : NULL;
}

/* Finds the axes along which `firsts` rise evenly, and puts them before `axis` of the walk. */
static bool add_axes(strided_walk *walk, int axis, const int64_t *firsts, int64_t count) {
    for (int64_t apart = 1, run = 1; apart < count; apart *= run) {
        int64_t stride = firsts[apart] - firsts[0];
        for (run = 2; run * apart < count && firsts[run * apart] - firsts[0] == run * stride;)
            run++;
        if (count % (run * apart))
            return false;
        for (int64_t i = 0; i < count; i++)
            if (i / apart % run && firsts[i] - firsts[i - apart] != stride)
                return false;
        if (!strided_insert_axis(walk, axis, run, stride))
            return false;
    }
    return true;
}

/* Parts that are all walked alike in one source, as where an image's pixels are sorted by parity.
 */
static const nninfer_value *merge_join(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_shape *shape = &node->inputs[0]->shape;
    const nninfer_value *source = NULL;
    int64_t firsts[MAX_JOINED];
    strided_walk common = strided_dense(&node->output->shape);
    double saved = cost_of(&common);
    if (node->input_count > MAX_JOINED)
        return NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_value *from = node->inputs[i], *next = NULL;
        strided_walk walk = strided_dense(&from->shape);
        bool sole = true;
        for (int depth = 0; depth < MAX_DEPTH && (next = trace_copy(from, &walk, &saved, &sole));
             depth++)
            from = next;
        if (from->data || !nninfer_shape_equal(&walk.shape, shape) ||
            walk.shape.rank != node->inputs[i]->shape.rank ||
            (i &&
             (from != source || memcmp(walk.strides, common.strides, sizeof walk.strides) != 0)))
            return NULL;
        source = from;
        firsts[i] = walk.first;
        common = i ? common : walk;
    }
    int axis = ((int)node->settings[0].number + shape->rank) % shape->rank;
    if (!add_axes(&common, axis, firsts, (int64_t)node->input_count))
        return NULL;
    common = strided_merged(&common);
    return cost_of(&common) <= saved ? add_walk(graph, source, &common, &node->output->shape)
                                     : NULL;
}

const nninfer_value *strided_merge(nninfer_graph *graph, const nninfer_node *node) {
    if (nninfer_is_open(node->output) || !node->input_count || !node->inputs[0] ||
        nninfer_is_open(node->inputs[0]) || node->inputs[0]->count > INT32_MAX)
        return NULL;
    return is_a(node, "concat")                   ? merge_join(graph, node)
           : node->type->stages == strided_stages ? merge_chain(graph, node)
                                                  : NULL;
}
