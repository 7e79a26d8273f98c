#include "core/ir/produced.h"

#include "nninfer/tensor.h"

#include <string.h>

/* The first guess at a count; and the most that a symbol may be, since kernels take 32 bits. */
enum { FIRST_GUESS = 64, MAX_SYMBOL = 1 << 27 };

int64_t nn_produced_from(nninfer_type type, const void *data, int64_t index) {
    int64_t bits = 0;
    if (!nn_is_real(type))
        return nninfer_get_integer(type, data, index);
    double real = nninfer_get_real(type, data, index);
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static void store(nninfer_type type, void *data, int64_t index, int64_t produced) {
    double real = 0;
    memcpy(&real, &produced, sizeof real);
    if (nn_is_real(type))
        nninfer_set_real(type, data, index, real);
    else
        nninfer_set_integer(type, data, index, produced);
}

static bool is_known(const nninfer_graph *graph, size_t index) {
    return graph->given && index < graph->given->known;
}

static int64_t next_value(const nninfer_graph *graph, nninfer_type type, int64_t most) {
    size_t index = graph->algebra->produced_count;
    if (is_known(graph, index))
        return graph->given->items[index];
    if (nn_is_real(type))
        return nn_produced_from(NNINFER_FLOAT32, &(float){1}, 0);
    int64_t before = graph->given && index < graph->given->count ? graph->given->items[index] : 0;
    return most > 1 ? nninfer_max(before, nninfer_min(most, FIRST_GUESS)) : 1;
}

/* As with an input's size, there is no symbol for one that kernels could not treat like others. */
static nninfer_size produce(nninfer_graph *graph, nninfer_type type, int64_t most) {
    nn_algebra *algebra = graph->algebra;
    nninfer_size size = {next_value(graph, type, most)};
    if ((type == NNINFER_INT64 || type == NNINFER_INT32) && size.value <= MAX_SYMBOL)
        size = nn_graph_symbol(graph, size.value);
    else
        algebra->lost = true;
    if (size.formula)
        algebra->atoms[nn_symbol_of(size)].produced = true;
    nn_produced *list =
        nn_arena_grow(algebra->arena, algebra->produced, algebra->produced_count, sizeof *list);
    if (!list) {
        nninfer_graph_out_of_memory(graph);
        return size;
    }
    algebra->known_count += is_known(graph, algebra->produced_count);
    list[algebra->produced_count++] = (nn_produced){size, most > 0};
    algebra->produced = list;
    return size;
}

static const nninfer_value *add_contents(nninfer_graph *graph, const nninfer_value *value,
                                         int64_t most) {
    void *data = NULL;
    const nninfer_value *constant = nninfer_add_blank(graph, value->type, &value->shape, &data);
    nninfer_size *elements = nn_graph_alloc(graph, (size_t)value->count, sizeof *elements);
    nn_open open = {0};
    for (int64_t i = 0; elements && i < value->count; i++) {
        elements[i] = produce(graph, value->type, most);
        store(value->type, data, i, elements[i].value);
        open.elements = elements[i].formula ? elements : open.elements;
    }
    for (int axis = 0; axis < value->shape.rank; axis++)
        open.sizes[axis].value = value->shape.dims[axis];
    nn_value_set_open(graph, constant, &open);
    return constant;
}

static bool may_read_back(nninfer_graph *graph, const nninfer_value *value) {
    if (value->count > NN_MAX_LISTED)
        nninfer_graph_fail(graph, "at most %d sizes at once may depend on the data", NN_MAX_LISTED);
    if (graph->open_loops)
        nninfer_graph_fail(graph, "a loop's body cannot read a value back");
    if (graph->written.nodes)
        nninfer_graph_fail(graph, "a rewrite cannot read a value back");
    if (!graph->algebra)
        nn_graph_open_sizes(graph, 0);
    return !graph->status;
}

const nninfer_value *nninfer_read_back(nninfer_graph *graph, const nninfer_value *value,
                                       int64_t most) {
    if (!value || value->data)
        return value;
    if (nn_value_of(value)->contents)
        return nn_value_of(value)->contents;
    if (!may_read_back(graph, value))
        return NULL;
    nn_extents extents = nn_extents_of(value);
    nn_extents_fix(&extents);
    if (graph->algebra->counts_rows) /* each row would have sizes of its own */
        nninfer_size_fix(nn_graph_rows(graph));
    const nninfer_value *copy = nn_graph_add_copy(graph, value);
    const nninfer_value *contents = copy ? add_contents(graph, value, most) : NULL;
    if (!copy || graph->status)
        return NULL;
    nn_node_of(copy->producer)->reads_back = true;
    nn_value_of(copy)->base.uses++;
    graph->read_count++;
    graph->guessed |= graph->algebra->known_count < graph->algebra->produced_count;
    /* With no hint of its size, kernels for a guess would be built in vain. */
    if (graph->guessed && graph->given && most <= 0)
        return nninfer_graph_fail(graph, "a size is not known yet");
    return nn_value_of(value)->contents = contents;
}

bool nn_graph_forgive(nninfer_graph *graph) {
    if (!graph->guessed || graph->open_loops ||
        (graph->status && graph->status != NNINFER_ERROR_MODEL))
        return false;
    graph->status = NNINFER_OK;
    if (!graph->incomplete)
        graph->sound_reads = graph->read_count;
    return graph->incomplete = true;
}

void nn_graph_add_unknown_output(nninfer_graph *graph, const char *name, nninfer_type type,
                                 int rank) {
    nninfer_shape empty = {(int)nninfer_max(1, nninfer_min(rank, NNINFER_MAX_RANK))};
    nninfer_add_output(graph, name, nninfer_add_constant(graph, type, &empty, NULL));
}

bool nn_graph_decides_by_data(const nninfer_graph *graph) {
    bool decides = graph->incomplete;
    for (size_t i = 0; nn_graph_reads_back(graph) && i < graph->algebra->formula_count; i++) {
        const nn_formula *formula = graph->algebra->formulas[i];
        decides |= (formula->least > INT64_MIN || formula->most < INT64_MAX) &&
                   nn_size_is_produced((nninfer_size){formula->value, formula});
    }
    return decides;
}

void nn_graph_cut_short(nninfer_graph *graph) {
    if (!graph->incomplete)
        return;
    nn_algebra *algebra = graph->algebra;
    algebra->produced_count = graph->read_count = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        nn_node *node = graph->nodes[i];
        if (node->reads_back && graph->read_count < graph->sound_reads) {
            algebra->produced_count += (size_t)node->base.output->count;
            graph->read_count++;
        } else if (node->reads_back) {
            node->reads_back = false;
            nn_value_of(node->base.output)->base.uses--;
        }
    }
}
