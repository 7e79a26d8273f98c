/* Moving a slice of lines before the layers that only it needs, as where a transformer's last block
 * is read at one position. */
#include "layers/strided/slice.h"
#include "layers/strided/strided.h"

enum { MOST_VALUES = 48, MOST_INPUTS = 8, LISTS = 3 /* of a slice */ };

typedef struct {
    const nninfer_value *whole, *sliced;
    size_t reads; /* by the slice, and by nodes that move behind it */
    bool moves;   /* the node that makes it does */
} member;

typedef struct {
    member of[MOST_VALUES];
    size_t count;
} cone;

static bool has_lines(const nninfer_node *node, size_t input) {
    return node->type->last_axis_only
               ? input == 0
               : nninfer_shape_equal(&node->inputs[input]->shape, &node->output->shape);
}

static bool takes_lines_alone(const nninfer_node *node) {
    if (!node || node->output_count != 1 || node->output->data || node->input_count > MOST_INPUTS)
        return false;
    bool may = node->type->last_axis_only
                   ? node->inputs[0]->shape.rank == node->output->shape.rank
                   : node->type->map.evaluate && node->output->type == NNINFER_FLOAT32;
    for (size_t i = 0; may && i < node->input_count; i++) {
        const nninfer_value *input = node->inputs[i];
        may = !input || has_lines(node, i) ||
              (input->data && (node->type->last_axis_only || input->count == nninfer_width(input)));
    }
    return may;
}

static member *find(cone *all, const nninfer_value *value) {
    size_t at = 0;
    while (at < all->count && all->of[at].whole != value)
        at++;
    if (at == all->count)
        all->of[all->count++] = (member){value};
    return &all->of[at];
}

/* A node moves once all its readers have. False if only maps would, which cost next to nothing. */
static bool grow(cone *all) {
    bool pays = false;
    for (size_t at = 0; at < all->count && all->count + MOST_INPUTS <= MOST_VALUES;) {
        member *next = &all->of[at++];
        const nninfer_node *node = next->whole->producer;
        if (next->moves || next->reads != next->whole->uses || !takes_lines_alone(node))
            continue;
        next->moves = true;
        pays |= node->type->last_axis_only;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] && has_lines(node, i))
                find(all, node->inputs[i])->reads++;
        at = 0;
    }
    return pays;
}

static const nninfer_value *add_sliced(nninfer_graph *graph, const nninfer_setting *slice,
                                       cone *all, const nninfer_value *value) {
    member *own = find(all, value);
    if (own->sliced)
        return own->sliced;
    if (!own->moves)
        return own->sliced = nninfer_add_node(graph, "slice", &value, 1, slice);
    const nninfer_node *node = value->producer;
    const nninfer_value *inputs[MOST_INPUTS];
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i] && has_lines(node, i)
                        ? add_sliced(graph, slice, all, node->inputs[i])
                        : node->inputs[i];
    return own->sliced =
               nninfer_add_node(graph, node->type->name, inputs, node->input_count, node->settings);
}

const nninfer_value *slice_first(nninfer_graph *graph, const nninfer_node *node) {
    if (!is_a(node, "slice") || !node->output->count ||
        node->output->count == node->inputs[0]->count)
        return NULL;
    int last = node->output->shape.rank - 1;
    cone all = {{{node->inputs[0], .reads = 1}}, 1};
    if (slice_pass_axis(node, 0, last) < 0 || !grow(&all))
        return NULL;
    nninfer_setting lists[LISTS + 1] = {{0}};
    for (size_t i = 0; i < LISTS;
         i++) { /* without the last axis, whose size may be another before */
        lists[i] = node->settings[i];
        lists[i].length = (size_t)nninfer_min((int64_t)lists[i].length, last);
    }
    return add_sliced(graph, lists, &all, node->inputs[0]);
}
