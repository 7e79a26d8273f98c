/* Recognises attention that an exporter spelt as two products around a softmax, and reads its
 * heads from where they lay before they were split and transposed. */
#include "layers/attention/attention.h"

#include <math.h>

/* ---- Heads ---- */

static const nninfer_value *swap_axes(nninfer_graph *graph, const nninfer_value *x, int from_end) {
    return x ? add_swap(graph, x, x->shape.rank - from_end) : NULL;
}

const nninfer_value *attention_join_heads(nninfer_graph *graph, const nninfer_value *x) {
    x = swap_axes(graph, x, 3);
    if (!x)
        return NULL;
    nninfer_shape shape = x->shape;
    shape.rank--;
    shape.dims[shape.rank - 1] *= shape.dims[shape.rank];
    return add_reshape(graph, x, &shape);
}

const nninfer_value *attention_split_heads(nninfer_graph *graph, const nninfer_value *x,
                                           int64_t heads) {
    if (!x)
        return NULL;
    nninfer_shape shape = x->shape;
    shape.dims[shape.rank++] = nninfer_width(x) / heads;
    shape.dims[shape.rank - 2] = heads;
    return swap_axes(graph, add_reshape(graph, x, &shape), 3);
}

/* `x` with leading axes of size 1, up to `rank`. */
static nninfer_shape widened(const nninfer_value *x, int rank) {
    nninfer_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = 1;
    (void)nninfer_shape_broadcast(&shape, &x->shape);
    return shape;
}

/* If a node multiplies or divides by one number, returns what it scales, and updates `scale`. */
static const nninfer_value *unscaled(const nninfer_node *node, double *scale) {
    for (size_t i = 0; i < (is_a(node, "mul") ? 2U : is_a(node, "div")); i++) {
        double number = 0;
        if (is_scalar(node->inputs[1 - i], &number) && fabs(number) > 0x1p-20 &&
            fabs(number) < 0x1p20) {
            *scale *= is_a(node, "div") ? 1 / number : number;
            return node->inputs[i];
        }
    }
    return NULL;
}

/* Where a query, key or value lies: from `column` on, in lines that hold its heads side by side. */
typedef struct {
    const nninfer_value *source;
    int64_t column;
    double scale;
} location;

enum { STACK_AXIS, HEAD_AXIS, POSITION_AXIS, FEATURE_AXIS, AXES };

static bool lies_in_lines(const strided_walk *walk, const nninfer_value *source) {
    const int64_t *dims = walk->shape.dims;
    int64_t lines = dims[STACK_AXIS] * dims[POSITION_AXIS], width = source->count / lines;
    int64_t wanted[AXES] = {dims[POSITION_AXIS] * width, dims[FEATURE_AXIS], width, 1};
    for (int axis = 0; axis < AXES; axis++)
        if (dims[axis] > 1 && walk->strides[axis] != wanted[axis])
            return false;
    return source->count % lines == 0 &&
           walk->first + dims[HEAD_AXIS] * dims[FEATURE_AXIS] <= width;
}

/* Follows a product's operand back, to the earliest value that has it in such lines. */
static location trace(const nninfer_value *x, strided_walk walk, bool may_scale) {
    location found = {0};
    for (double scale = 1; x;) {
        if (lies_in_lines(&walk, x))
            found = (location){x, walk.first, scale};
        const nninfer_value *before = may_scale ? unscaled(x->producer, &scale) : NULL;
        x = before ? before : strided_trace(x, &walk);
    }
    return found;
}

/* The operand `x` as [stacks..., positions, features], with one of each `sharers` heads. */
static strided_walk walk_of(const nninfer_value *x, int rank, size_t part, int64_t sharers) {
    nninfer_shape shape = widened(x, rank);
    int64_t lines = shape.dims[rank - 2], width = shape.dims[rank - 1],
            heads = shape.dims[rank - 3];
    strided_walk walk = strided_dense(
        &(nninfer_shape){AXES, {nninfer_shape_span(&shape, 0, rank - 3), heads, lines, width}});
    if (part == KEY) /* it comes transposed */
        walk = (strided_walk){{AXES, {walk.shape.dims[STACK_AXIS], heads, width, lines}},
                              {walk.strides[STACK_AXIS], walk.strides[HEAD_AXIS], 1, width}};
    walk.shape.dims[HEAD_AXIS] /= sharers;
    walk.strides[HEAD_AXIS] *= sharers;
    return walk;
}

/* Whether each `sharers` heads of the operand are repeats of one that lies in lines. */
static bool is_shared(const nninfer_value *x, int rank, size_t part, int64_t sharers) {
    strided_walk walk = walk_of(x, rank, part, sharers);
    if (!trace(x, walk, part != VALUE).source)
        return false;
    strided_insert_axis(&walk, AXES, sharers, walk.strides[HEAD_AXIS] / sharers);
    for (double scale = 1; x && walk.strides[AXES];) {
        const nninfer_value *before = part != VALUE ? unscaled(x->producer, &scale) : NULL;
        x = before ? before : strided_trace(x, &walk);
    }
    return x != NULL;
}

static location locate(nninfer_graph *graph, const nninfer_value *x, int rank, size_t part,
                       int64_t sharers) {
    nninfer_shape shape = widened(x, rank);
    strided_walk walk = walk_of(x, rank, part, sharers);
    location found = trace(x, walk, part != VALUE);
    if (!found.source) {
        x = add_reshape(graph, x, &shape);
        x = attention_join_heads(graph, part == KEY ? swap_axes(graph, x, 2) : x);
        return (location){x, 0, 1};
    }
    shape.dims[rank - 3] = walk.shape.dims[POSITION_AXIS];
    shape.dims[rank - 2] = found.source->count / nninfer_shape_span(&shape, 0, rank - 2);
    shape.rank--;
    if (!nninfer_shape_equal(&shape, &found.source->shape))
        found.source = add_reshape(graph, found.source, &shape);
    return found;
}

/* ---- The scores ---- */

typedef struct {
    const nninfer_value *parts[3], *mask, *biases[2];
    bool mask_hides; /* true means hidden */
    double scale, fill;
    int empty;
} chain;

/* The softmax that makes these weights. PyTorch guards it so that hiding all keys gives zeros. */
static const nninfer_node *find_softmax(const nninfer_value *weights, chain *found) {
    const nninfer_node *guard = made_by(weights, "where");
    const nninfer_node *is_nan = guard ? made_by(guard->inputs[0], "not") : NULL;
    const nninfer_node *equal = is_nan ? made_by(is_nan->inputs[0], "equal") : NULL;
    bool guarded = equal && equal->inputs[0] == guard->inputs[2] &&
                   equal->inputs[1] == guard->inputs[2] && is_number(guard->inputs[1], 0);
    found->empty = guarded ? EMPTY_GUARDED : EMPTY_NAN;
    const nninfer_node *softmax = made_by(guarded ? guard->inputs[2] : weights, "softmax");
    return weights->uses == 1 && softmax && softmax->output->uses == (guarded ? 3 : 1) ? softmax
                                                                                       : NULL;
}

/* Matches add(where(scale(Q K))), where all but the product may be missing. */
static bool match_scores(const nninfer_value *scores, chain *found) { // NOLINT(misc-no-recursion)
    const nninfer_node *node = scores->producer;
    if (!node || scores->uses != 1)
        return false;
    if (is_a(node, "matmul")) {
        found->parts[QUERY] = node->inputs[0];
        found->parts[KEY] = node->inputs[1];
        return true;
    }
    bool plain = found->scale == 1 && !found->mask;
    bool adds = is_a(node, "add") && plain && !found->biases[1],
         hides = is_a(node, "where") && plain;
    for (size_t side = 0; side < 2 && (adds || hides); side++) {
        const nninfer_value *rest = node->inputs[hides + side];
        const nninfer_value *other = node->inputs[hides + 1 - side];
        chain next = *found;
        if (adds)
            next.biases[next.biases[0] != NULL] = other;
        else if (is_scalar(other, &next.fill))
            next.mask = node->inputs[0];
        next.mask_hides = side;
        if ((adds || next.mask) && nninfer_shape_equal(&rest->shape, &scores->shape) &&
            match_scores(rest, &next)) {
            *found = next;
            return true;
        }
    }
    const nninfer_value *rest = unscaled(node, &found->scale);
    return rest && nninfer_shape_equal(&rest->shape, &scores->shape) && match_scores(rest, found);
}

/* The query has all the stacks and heads; the key and value may share one head. */
static bool parts_fit(const chain *found, const nninfer_value *output, int rank) {
    nninfer_shape whole = widened(output, rank);
    for (size_t part = QUERY; part <= VALUE; part++) {
        nninfer_shape shape = widened(found->parts[part], rank);
        if (found->parts[part]->shape.rank < 2 || !found->parts[part]->count ||
            nninfer_shape_span(&shape, 0, rank - 3) != nninfer_shape_span(&whole, 0, rank - 3) ||
            shape.dims[rank - 3] !=
                (part ? widened(found->parts[KEY], rank) : whole).dims[rank - 3])
            return false;
    }
    return nninfer_width(found->parts[QUERY]) <= MAX_HEAD_SIZE &&
           nninfer_width(output) <= MAX_HEAD_SIZE;
}

static const nninfer_value *add_attention(nninfer_graph *graph, const chain *found, int rank) {
    const nninfer_value *inputs[ATTENTION_OPERANDS] = {0};
    int64_t columns[3], heads = widened(found->parts[QUERY], rank).dims[rank - 3];
    int64_t kv_heads = widened(found->parts[KEY], rank).dims[rank - 3], sharers = kv_heads;
    while (sharers > 1 &&
           (kv_heads % sharers || !is_shared(found->parts[KEY], rank, KEY, sharers) ||
            !is_shared(found->parts[VALUE], rank, VALUE, sharers)))
        sharers--;
    double scale = found->scale;
    for (size_t part = QUERY; part <= VALUE; part++) {
        location place = locate(graph, found->parts[part], rank, part, part == QUERY ? 1 : sharers);
        inputs[part] = place.source;
        columns[part] = place.column;
        scale *= place.scale;
    }
    inputs[MASK] =
        found->mask && found->mask_hides ? add_unary(graph, "not", found->mask) : found->mask;
    inputs[BIAS] = found->biases[1] ? add_binary(graph, "add", found->biases[1], found->biases[0])
                                    : found->biases[0];
    const nninfer_value *y = nninfer_add_node(
        graph, "attention", inputs, ATTENTION_OPERANDS,
        NNINFER_SETTINGS({"heads", (double)heads}, {"kv_heads", (double)kv_heads / (double)sharers},
                         {"head_size", (double)nninfer_width(found->parts[QUERY])},
                         {"value_size", (double)nninfer_width(found->parts[VALUE])},
                         {"columns", .list = columns, .length = 3}, {"scale", scale},
                         {"empty", found->empty}, {"fill", found->fill}));
    return attention_split_heads(graph, y, heads);
}

const nninfer_value *attention_find(nninfer_graph *graph, const nninfer_node *node) {
    if (!is_a(node, "matmul"))
        return NULL;
    chain found = {.parts[VALUE] = node->inputs[1], .scale = 1, .fill = -INFINITY};
    const nninfer_node *softmax = find_softmax(node->inputs[0], &found);
    int rank = (int)nninfer_max(3, node->output->shape.rank);
    if (!softmax || !match_scores(softmax->inputs[0], &found) || !(found.fill < INFINITY) ||
        !parts_fit(&found, node->output, rank))
        return NULL;
    return add_reshape(graph, add_attention(graph, &found, rank), &node->output->shape);
}
