#include "core/ir/infer_sizes.h"

#include "core/ir/elements.h"

/* A longer chain of stale constants is not left to kernels: its sizes are fixed instead. */
enum { MAX_STALE = 32 };

/* What the inputs' axes say of one output. */
typedef struct {
    nn_extents axes[NNINFER_MAX_RANK];
    bool passed[NNINFER_MAX_RANK];
    bool mixes;      /* some axis does not pass */
    bool mixes_open; /* and is open */
    bool mixes_rows; /* and has the rows */
} findings;

static int pass_axis(const nninfer_node *node, size_t input, int axis) {
    int rank = node->inputs[input]->shape.rank;
    if (nn_is_map(node->type))
        return axis + node->output->shape.rank - rank;
    if (node->type->pass_axis)
        return node->type->pass_axis(node, input, axis);
    return node->type->last_axis_only && input == 0 && axis < rank - 1 ? axis : -1;
}

static void pass(findings *found, const nn_extents *own, int64_t capacity,
                 const nninfer_value *output, int to) {
    if (capacity == 1)
        return;
    if (found->passed[to] || capacity != output->shape.dims[to]) {
        nn_extents none = {0};
        nn_extents_equate(capacity == output->shape.dims[to] ? &found->axes[to] : &none, own,
                          capacity);
    }
    if (capacity == output->shape.dims[to] && !found->axes[to].count)
        found->axes[to] = *own;
    found->passed[to] |= capacity == output->shape.dims[to];
}

static void mix(findings *found, const nn_extents *own, const nninfer_node *node, size_t input,
                int axis) {
    const nninfer_layer_type *type = node->type;
    found->mixes = true;
    if (!own->count)
        return;
    found->mixes_open = true;
    found->mixes_rows |= nn_extents_with_rows(own) > 0;
    if (type->infer && !NNINFER_FIELD(type, infer_sizes))
        nn_extents_fix(own); /* nothing says what follows from this size */
    else if (!nn_extents_are_plain(own, node->inputs[input]->shape.dims[axis]) ||
             !type->bounds_axis || !type->bounds_axis(node, input, axis))
        nn_extents_make_exact(own);
    if (!type->infer && input == 0)
        found->axes[axis] = *own;
}

static findings follow_axes(const nninfer_node *node, const nninfer_value *output) {
    findings found = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        nn_extents all = nn_extents_of(node->inputs[i]);
        for (int axis = 0; node->inputs[i] && axis < node->inputs[i]->shape.rank; axis++) {
            const nninfer_shape *shape = &node->inputs[i]->shape;
            nn_extents own = nn_extents_of_axis(&all, shape, axis);
            int to = pass_axis(node, i, axis);
            if (to >= 0 && to < output->shape.rank)
                pass(&found, &own, shape->dims[axis], output, to);
            else
                mix(&found, &own, node, i, axis);
        }
    }
    return found;
}

/* Whether any setting lists sizes for which `test` holds, or any sizes at all if that is NULL. */
static bool lists_sizes(const nninfer_node *node, bool (*test)(nninfer_size size)) {
    for (const nninfer_setting *setting = node->settings; setting->name; setting++)
        for (size_t i = 0; setting->sizes && i < setting->length; i++)
            if (!test || test(setting->sizes[i]))
                return true;
    return false;
}

static bool is_open(nninfer_size size) { return size.formula != NULL; }

/* A view moves no element, so the padding stays where it is. */
static findings follow_view(const nninfer_node *node) {
    findings found = {0};
    nn_extents all = nn_extents_of(node->inputs[0]);
    if (!NNINFER_FIELD(node->type, infer_sizes))
        nn_extents_make_exact(&all);
    nn_extents_regroup(&all, &node->output->shape, lists_sizes(node, NULL));
    for (int axis = 0; axis < node->output->shape.rank; axis++)
        found.axes[axis] = nn_extents_of_axis(&all, &node->output->shape, axis);
    return found;
}

/* Lets the type have its say, and returns its verdict on folding. */
static bool settle_axes(const nninfer_node *node, size_t index, const findings *found,
                        nn_open *open) {
    const nninfer_shape *shape = &node->outputs[index]->shape;
    nninfer_size passed[NNINFER_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        open->sizes[axis] = passed[axis] = nn_extents_size(&found->axes[axis], shape->dims[axis]);
    bool folds =
        NNINFER_FIELD(node->type, infer_sizes) && node->type->infer_sizes(node, index, open->sizes);
    for (int axis = 0; axis < shape->rank; axis++) {
        nninfer_size *size = &open->sizes[axis];
        if (size->value != shape->dims[axis]) { /* a rule that is wrong must do no harm */
            nninfer_size_fix(passed[axis]);
            nninfer_size_fix(*size);
            *size = (nninfer_size){shape->dims[axis]};
        }
        nn_extents own =
            size->formula == passed[axis].formula ? found->axes[axis] : nn_extents_of_size(*size);
        nn_extents_add_axis(&open->extents, &own, shape, axis);
    }
    return folds;
}

static bool mixes_rows(const nninfer_node *node, const findings *found, const nn_open *open) {
    int passed = 0, now = nn_extents_with_rows(&open->extents);
    for (int axis = 0; axis < NNINFER_MAX_RANK; axis++)
        passed += nn_extents_with_rows(&found->axes[axis]);
    /* Where every axis passes, an axis that the node adds only repeats. */
    return found->mixes_rows || now > 1 ||
           (found->mixes && (now > passed || lists_sizes(node, nn_size_has_rows)));
}

static void infer_output(nninfer_graph *graph, const nninfer_node *node, size_t index) {
    const nninfer_value *output = node->outputs[index];
    findings found = node->type->view ? follow_view(node) : follow_axes(node, output);
    nn_open open = {0};
    bool folds = settle_axes(node, index, &found, &open);
    if (output->data && !open.extents.count && nn_follow_elements(graph, node, &open.elements)) {
        nn_value_set_open(graph, output, &open);
        return;
    }
    open.stale = !folds && (found.mixes_open || lists_sizes(node, is_open));
    for (size_t i = 0; i < node->input_count; i++) {
        if (nn_is_unsettled(node->inputs[i]))
            open.stale = (int)nninfer_max(open.stale, nn_open_of(node->inputs[i])->stale + 1);
        if (!open.mixer && node->inputs[i])
            open.mixer = nn_value_mixer(node->inputs[i], graph->current_layer);
    }
    if (!open.mixer && mixes_rows(node, &found, &open))
        open.mixer = graph->current_layer + 1;
    if (open.stale > MAX_STALE) {
        nn_algebra_make_exact(graph->algebra);
        graph->algebra->lost = true;
    }
    if (!output->data || !output->count || open.stale > MAX_STALE)
        open.stale = 0;
    nn_value_set_open(graph, output, &open);
}

void nn_infer_sizes(nninfer_graph *graph, const nninfer_node *node) {
    if (!graph->algebra || graph->algebra->sealed)
        return;
    bool any = lists_sizes(node, is_open) || nn_any_open(node->inputs, node->input_count);
    for (size_t i = 0; any && i < node->output_count; i++)
        infer_output(graph, node, i);
    if (graph->algebra->failed)
        nninfer_graph_out_of_memory(graph);
}
