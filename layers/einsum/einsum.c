/* ONNX's Einsum, as transposes, sums and matrix products. Operands are multiplied from the left. */
#include "layers/common/axes.h"
#include "layers/dense/dense.h"

/* A label is a letter's distance from 'A'. The axes of an ellipsis follow the last letter, and line
 * up at their ends. */
enum { ELLIPSIS_END = 'z' - 'A' + 1 + NNINFER_MAX_RANK, MAX_OPERANDS = 64 };

typedef struct {
    bool has[ELLIPSIS_END];
} label_set;

typedef struct {
    const nninfer_value *value;
    int rank;
    int labels[3 * NNINFER_MAX_RANK];
} term;

static int axis_of(const term *t, int label) {
    for (int axis = 0; axis < t->rank; axis++)
        if (t->labels[axis] == label)
            return axis;
    return -1;
}

static bool has(const term *t, int label) { return axis_of(t, label) >= 0; }

static void append(term *t, const term *more) {
    for (int i = 0; i < more->rank; i++)
        t->labels[t->rank++] = more->labels[i];
}

/* ---- The equation ---- */

/* Reads a term up to a comma, an arrow or the end. Its ellipsis stands for `dots` axes, or if that
 * is negative for those of its value that have no letter. Returns how many, or -1 for a bad term.
 */
static int read_term(const char **text, term *t, int dots) {
    size_t length = strcspn(*text, ",-");
    int letters = 0, used = -1;
    for (size_t i = 0; i < length; i++)
        letters += (*text)[i] != '.' && (*text)[i] != ' ';
    dots = dots < 0 ? t->value->shape.rank - letters : dots;
    if (dots < 0 || letters > NNINFER_MAX_RANK)
        return -1;
    for (const char *end = *text + length; *text < end; ++*text) {
        char c = **text;
        if (!strncmp(*text, "...", 3) && used < 0) {
            for (used = 0; used < dots; used++)
                t->labels[t->rank++] = ELLIPSIS_END - dots + used;
            *text += 2;
        } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
            t->labels[t->rank++] = c - 'A';
        } else if (c != ' ') {
            return -1;
        }
    }
    return used < 0 ? 0 : used;
}

static bool read_equation(nninfer_onnx_node *node, term *terms, term *result) {
    const char *text = nninfer_onnx_string(node, "equation", "?");
    int dots = 0, counts[ELLIPSIS_END] = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        terms[i].value = node->inputs[i];
        if (!terms[i].value || (i && *text++ != ','))
            return false;
        int used = read_term(&text, &terms[i], -1);
        if (used < 0 || terms[i].rank != terms[i].value->shape.rank)
            return false;
        dots = (int)nninfer_max(dots, used);
        for (int axis = 0; axis < terms[i].rank; axis++)
            counts[terms[i].labels[axis]]++;
    }
    if (!strncmp(text, "->", 2)) {
        text += 2;
        if (read_term(&text, result, dots) < 0)
            return false;
    } else {
        read_term(&(const char *){"..."}, result, dots);
        for (int label = 0; label <= 'z' - 'A' && result->rank <= NNINFER_MAX_RANK; label++)
            if (counts[label] == 1)
                result->labels[result->rank++] = label;
    }
    for (int axis = 0; axis < result->rank; axis++)
        if (!counts[result->labels[axis]] || axis_of(result, result->labels[axis]) != axis)
            return false;
    return !*text;
}

/* ---- One operand ---- */

/* The value with its axes in the order of `wanted`, which has the same labels. */
static const nninfer_value *arranged(nninfer_graph *graph, const term *t, const term *wanted) {
    char order[NNINFER_MAX_RANK + 1] = "";
    bool moves = false;
    for (int axis = 0; t->value && axis < t->rank; axis++) {
        order[axis] = (char)('0' + axis_of(t, wanted->labels[axis]));
        moves |= order[axis] != '0' + axis;
    }
    return moves ? add_permuted(graph, t->value, order) : t->value;
}

static void forget_axis(term *t, int axis) {
    for (t->rank--; axis < t->rank; axis++)
        t->labels[axis] = t->labels[axis + 1];
}

/* Two axes of one label go last, where their diagonal is a slice of their elements. */
static void take_diagonal(nninfer_graph *graph, term *t, int first, int second) {
    int64_t size = nninfer_size_fix(nninfer_size_of(t->value, first)), steps[NNINFER_MAX_RANK];
    if (nninfer_size_fix(nninfer_size_of(t->value, second)) != size)
        nninfer_graph_fail(graph, "it takes a diagonal of axes that differ in size");
    char order[NNINFER_MAX_RANK + 1] = "";
    int rank = 0, label = t->labels[first];
    for (int axis = 0; axis < t->rank; axis++)
        if (axis != first && axis != second) {
            steps[rank] = 1;
            order[rank++] = (char)('0' + axis);
        }
    order[rank] = (char)('0' + first);
    order[rank + 1] = (char)('0' + second);
    steps[rank] = size + 1;
    const nninfer_value *x =
        add_merged(graph, add_permuted(graph, t->value, order), rank, rank + 2);
    t->value =
        nninfer_add_node(graph, "slice", &x, 1,
                         NNINFER_SETTINGS({"steps", .list = steps, .length = (size_t)rank + 1}));
    forget_axis(t, second);
    forget_axis(t, first);
    t->labels[t->rank++] = label;
}

static void take_diagonals(nninfer_graph *graph, term *t) {
    for (int axis = 0; t->value && axis < t->rank; axis++)
        if (axis_of(t, t->labels[axis]) != axis) {
            take_diagonal(graph, t, axis_of(t, t->labels[axis]), axis);
            axis = 0;
        }
}

/* An axis of size 1 that is broadcast has nothing to do with its label. */
static void drop_broadcast(nninfer_graph *graph, term *t, const term *other) {
    for (int axis = t->rank - 1; t->value && other->value && axis >= 0; axis--) {
        int theirs = axis_of(other, t->labels[axis]);
        if (theirs < 0 || t->value->shape.dims[axis] != 1 || other->value->shape.dims[theirs] == 1)
            continue;
        open_shape shape = open_shape_of(t->value);
        shape.rank--;
        for (int i = axis; i < shape.rank; i++)
            shape.of[i] = shape.of[i + 1];
        t->value = add_shaped(graph, "reshape", t->value, &shape);
        forget_axis(t, axis);
    }
}

static void sum_unneeded(nninfer_graph *graph, term *t, const term *other,
                         const label_set *needed) {
    int64_t axes[NNINFER_MAX_RANK];
    size_t count = 0;
    for (int axis = t->rank - 1; t->value && axis >= 0; axis--)
        if (!needed->has[t->labels[axis]] && !has(other, t->labels[axis])) {
            axes[count++] = axis;
            forget_axis(t, axis);
        }
    if (count)
        t->value = nninfer_add_node(
            graph, "reduce_sum", &t->value, 1,
            NNINFER_SETTINGS({"axes", .list = axes, .length = count}, {"keepdims", 0}));
}

/* ---- Two operands ---- */

/* The value as [stack..., lines, columns]. */
static const nninfer_value *as_matrices(nninfer_graph *graph, const term *t, const term *stack,
                                        const term *lines, const term *columns) {
    term order = *stack;
    append(&order, lines);
    append(&order, columns);
    const nninfer_value *x = arranged(graph, t, &order);
    x = add_merged(graph, x, stack->rank + lines->rank, order.rank);
    return add_merged(graph, x, stack->rank, stack->rank + lines->rank);
}

static term multiply(nninfer_graph *graph, const term *a, const term *b, const label_set *needed) {
    term stack = {0}, lines = {0}, columns = {0}, summed = {0};
    for (int axis = 0; axis < a->rank; axis++) {
        int label = a->labels[axis], theirs = axis_of(b, label);
        term *kind = theirs < 0 ? &lines : needed->has[label] ? &stack : &summed;
        kind->labels[kind->rank++] = label;
        if (theirs >= 0 && a->value->shape.dims[axis] != b->value->shape.dims[theirs])
            return (term){nninfer_graph_fail(graph, "its axes of one label differ in size")};
    }
    for (int axis = 0; axis < b->rank; axis++)
        if (!has(a, b->labels[axis]))
            columns.labels[columns.rank++] = b->labels[axis];
    term product = stack;
    append(&product, &lines);
    append(&product, &columns);
    if (product.rank > NNINFER_MAX_RANK)
        return (term){nninfer_graph_fail(graph, "it needs more than %d axes", NNINFER_MAX_RANK)};

    const nninfer_value *left = as_matrices(graph, a, &stack, &lines, &summed);
    const nninfer_value *right = as_matrices(graph, b, &stack, &summed, &columns);
    open_shape shape = {product.rank};
    for (int axis = 0; axis < product.rank; axis++) {
        const term *owner = has(a, product.labels[axis]) ? a : b;
        shape.of[axis] = nninfer_size_of(owner->value, axis_of(owner, product.labels[axis]));
    }
    product.value = add_shaped(graph, "reshape",
                               summed.rank ? dense_add_product(graph, left, right)
                                           : add_binary(graph, "mul", left, right),
                               &shape);
    return product;
}

static label_set labels_of(const term *result, const term *terms, size_t count) {
    label_set set = {0};
    for (size_t i = 0; i <= count; i++) {
        const term *t = i < count ? &terms[i] : result;
        for (int axis = 0; axis < t->rank; axis++)
            set.has[t->labels[axis]] = true;
    }
    return set;
}

static const nninfer_value *map_einsum(nninfer_onnx_node *node) {
    nninfer_graph *graph = node->graph;
    term terms[MAX_OPERANDS] = {0}, result = {0}, *product = terms;
    if (node->input_count > MAX_OPERANDS)
        return nninfer_onnx_unsupported(node, "more than %d operands", MAX_OPERANDS);
    if (!read_equation(node, terms, &result))
        return nninfer_graph_fail(graph, "its equation does not suit its inputs");
    if (result.rank > NNINFER_MAX_RANK)
        return nninfer_onnx_unsupported(node, "more than %d axes", NNINFER_MAX_RANK);
    take_diagonals(graph, product);
    for (size_t i = 1; i < node->input_count; i++) {
        term *next = &terms[i];
        label_set needed = labels_of(&result, next + 1, node->input_count - i - 1);
        take_diagonals(graph, next);
        drop_broadcast(graph, product, next);
        drop_broadcast(graph, next, product);
        sum_unneeded(graph, product, next, &needed);
        sum_unneeded(graph, next, product, &needed);
        if (!product->value || !next->value)
            return NULL;
        *product = product->value->data && !next->value->data /* a weight goes on the right */
                       ? multiply(graph, next, product, &needed)
                       : multiply(graph, product, next, &needed);
    }
    sum_unneeded(graph, product, &result, &(label_set){0});
    return arranged(graph, product, &result);
}

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "einsum",
    .onnx = NNINFER_ONNX({"Einsum", map_einsum, .since = 12}),
};

const nninfer_layer_type *const einsum_layers[] = {&rules, NULL};
