#include "core/diagnose/written.h"

#include "core/base/error.h"
#include "core/ir/constant.h"
#include "core/ir/loop.h"
#include "core/ir/state.h"

#include <math.h>
#include <string.h>

/* One row of the values of a graph, written or rewritten. */
typedef struct {
    nn_arena *arena;
    const nninfer_graph *graph;
    void **memory;       /* by value id */
    const void **inputs; /* of the node being evaluated */
    size_t row;
    bool as_written;
} row_values;

static nninfer_status begin(row_values *values, nn_arena *arena, const nninfer_graph *graph) {
    *values = (row_values){arena, graph, NN_NEW(arena, void *, graph->value_count),
                           NN_NEW(arena, const void *, NN_MAX_NODE_INPUTS)};
    return values->memory && values->inputs ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

static const void *data_of(const row_values *values, const nninfer_value *value) {
    return !value ? NULL : value->data ? value->data : values->memory[nn_value_of(value)->id];
}

static void *room_for(row_values *values, const nninfer_value *value) {
    void **memory = &values->memory[nn_value_of(value)->id];
    if (!*memory)
        *memory = nn_arena_alloc(values->arena, 1, nn_value_bytes(value));
    return *memory;
}

static nninfer_status evaluate(row_values *values, const nn_node *node) {
    void *outputs[NNINFER_MAX_RESULTS];
    for (size_t i = 0; i < node->base.output_count; i++) {
        outputs[i] = room_for(values, node->base.outputs[i]);
        if (!outputs[i])
            return NNINFER_ERROR_MEMORY;
    }
    for (size_t i = 0; i < node->base.input_count; i++)
        values->inputs[i] = data_of(values, node->base.inputs[i]);
    nninfer_status status = nn_node_evaluate_row(&node->base, values->row, values->inputs, outputs);
    if (status == NNINFER_OK || status == NNINFER_ERROR_MEMORY)
        return status;
    nn_error_context("layer '%s'", values->graph->layers[node->layer].name);
    return NNINFER_ERROR_INPUT;
}

static const nn_node *node_at(const row_values *values, size_t position) {
    return values->as_written ? &values->graph->written.nodes[position]
                              : values->graph->nodes[position];
}

static nn_loop_marks marks(void *values, size_t position) {
    return nn_loop_marks_of(node_at(values, position));
}

static nninfer_status run_node(void *values, size_t position) {
    return evaluate(values, node_at(values, position));
}

static nninfer_status goes_on(void *user, const nn_loop *loop, int64_t done, bool *more) {
    const row_values *values = user;
    *more = done < loop->trips.value &&
            (!loop->conditional || *(bool *)values->memory[loop->variables[0]]);
    return NNINFER_OK;
}

static void carry(void *user, const nn_loop *loop) {
    const row_values *values = user;
    for (size_t i = 0; i < loop->count; i++)
        memcpy(values->memory[loop->variables[i]], values->memory[loop->carried[i]],
               nn_value_bytes(&values->graph->values[loop->carried[i]]->base));
}

static nninfer_status run_nodes(row_values *values, bool as_written) {
    size_t count = as_written ? values->graph->written.node_count : values->graph->node_count;
    values->as_written = as_written;
    return nn_walk(&(nn_walker){values, count, marks, run_node, goes_on, carry});
}

/* Between a port, which may be half, and a value of the same size. */
static void convert(const nninfer_value *from, const void *source, const nninfer_value *to,
                    void *target) {
    if (from->type == to->type)
        memcpy(target, source, nn_value_bytes(to));
    for (int64_t i = 0; from->type != to->type && i < to->count; i++)
        nninfer_set_real(to->type, target, i, nninfer_get_real(from->type, source, i));
}

static void *port_row(const nninfer_graph *graph, void *const *ports, size_t port, size_t row) {
    return (char *)ports[port] + row * nn_value_bytes(&nn_graph_port(graph, port)->value->base);
}

/* A history's output starts with what its input has, and ends with the next state. */
static void store_history(const nninfer_graph *graph, void *const *ports, size_t state, size_t row,
                          const nninfer_value *next, const void *data) {
    size_t port = nn_state_output(graph, state);
    size_t before = nn_value_bytes(&nn_graph_port(graph, port)->value->base) - nn_value_bytes(next);
    char *whole = port_row(graph, ports, port, row);
    memcpy(whole, port_row(graph, ports, nn_state_input(graph, state), row), before);
    nn_history_reorder(graph->states[state].history, next->type, (size_t)next->count, true, data,
                       whole + before);
}

static nninfer_status run_written(row_values *values, void *const *ports, size_t row) {
    values->row = row;
    const nninfer_graph *graph = values->graph;
    for (size_t i = 0; i < graph->input_count; i++) {
        const nninfer_value *input = &graph->written.inputs[i].base;
        if (!room_for(values, input))
            return NNINFER_ERROR_MEMORY;
        const nn_state *state = nn_state_of(graph, i);
        if (state)
            nn_history_reorder(state->history, input->type, (size_t)input->count, false,
                               port_row(graph, ports, i, row), room_for(values, input));
        else
            convert(&graph->inputs[i].value->base, port_row(graph, ports, i, row), input,
                    room_for(values, input));
    }
    NN_TRY(run_nodes(values, true));
    for (size_t i = 0; i < graph->output_count; i++) {
        const nninfer_value *output = &graph->written.outputs[i]->base;
        if (i >= nn_visible_outputs(graph))
            store_history(graph, ports, i - nn_visible_outputs(graph), row, output,
                          data_of(values, output));
        else
            convert(output, data_of(values, output), &graph->outputs[i].value->base,
                    port_row(graph, ports, graph->input_count + i, row));
    }
    return NNINFER_OK;
}

nninfer_status nn_run_as_written(const nninfer_graph *graph, void *const *ports, size_t rows) {
    nn_arena arena = {0};
    row_values values;
    nninfer_status status = begin(&values, &arena, graph);
    for (size_t row = 0; row < rows && status == NNINFER_OK; row++)
        status = run_written(&values, ports, row);
    nn_arena_free(&arena);
    return status;
}

/* ---- Judging rewrites ---- */

static nninfer_status run_rewritten(row_values *values, void *const *ports, size_t row) {
    values->row = row;
    const nninfer_graph *graph = values->graph;
    for (size_t i = 0; i < graph->input_count; i++)
        values->memory[graph->inputs[i].value->id] = port_row(graph, ports, i, row);
    return run_nodes(values, false);
}

/* What stands for a written value, or NULL if nothing does. It may be a transpose that was later
 * bypassed, which is worth evaluating: between convolutions, all of them are. */
static nninfer_status find_counterpart(row_values *values, const nninfer_value *written,
                                       const void **data) {
    const nninfer_value *value = &nn_latest(written)->base;
    const nn_node *node = nn_node_of(value->producer);
    *data = NULL;
    if (node && node->dead) {
        const nninfer_value *input = &nn_latest(node->base.inputs[0])->base;
        if (!node->base.type->only_moves || node->base.input_count > 1 || !input->producer ||
            nn_node_of(input->producer)->dead || !data_of(values, input))
            return NNINFER_OK;
        nn_node moved = *node;
        moved.base.inputs = &input;
        NN_TRY(evaluate(values, &moved));
    }
    if (node || (value->uses && value->type == written->type))
        *data = data_of(values, value);
    return NNINFER_OK;
}

/* `sums` has an entry for each value, by its id, and then for each output. */
static nninfer_status compare_row(row_values *written, row_values *rewritten, void *const *ports,
                                  size_t row, nn_comparison *sums) {
    const nninfer_graph *graph = written->graph;
    NN_TRY(run_written(written, ports, row));
    NN_TRY(run_rewritten(rewritten, ports, row));
    for (size_t i = 0; i < graph->written.node_count; i++)
        for (size_t k = 0; k < graph->written.nodes[i].base.output_count; k++) {
            const nninfer_value *value = graph->written.nodes[i].base.outputs[k];
            const void *got = NULL;
            NN_TRY(find_counterpart(rewritten, value, &got));
            if (got && data_of(written, value)) /* or else its loop had no iterations */
                nn_comparison_add(&sums[nn_value_of(value)->id], value->type, value->count, got,
                                  data_of(written, value));
        }
    sums += graph->value_count;
    for (size_t i = 0; i < graph->output_count; i++, sums++) {
        const nninfer_value *value = &graph->outputs[i].value->base;
        nn_comparison_add(sums, value->type, value->count, data_of(rewritten, value),
                          port_row(graph, ports, graph->input_count + i, row));
    }
    return NNINFER_OK;
}

/* The outputs decide, since a value on the way may lose digits that never count. */
static nn_rewrite_verdict conclude(const nninfer_graph *graph, const nn_comparison *sums) {
    const nn_written *written = &graph->written;
    nn_rewrite_verdict result = {0};
    for (size_t i = 0; i < graph->output_count; i++) {
        nn_verdict verdict = nn_comparison_verdict(
            &sums[graph->value_count + i], graph->outputs[i].info.type, NNINFER_PRECISION_F32);
        result.error = fmax(result.error, verdict.error);
        if (!verdict.passed)
            result.node = nn_node_of(written->outputs[i]->base.producer);
    }
    for (size_t i = 0; result.node && i < written->node_count; i++)
        for (size_t k = 0; k < written->nodes[i].base.output_count; k++) {
            const nninfer_value *value = written->nodes[i].base.outputs[k];
            nn_verdict verdict = nn_comparison_verdict(&sums[nn_value_of(value)->id], value->type,
                                                       NNINFER_PRECISION_F32);
            if (!verdict.passed)
                return (nn_rewrite_verdict){&written->nodes[i], verdict.error};
        }
    return result;
}

static nninfer_status judge(nn_arena *arena, const nninfer_graph *graph, void *const *ports,
                            size_t rows, nn_rewrite_verdict *verdict) {
    row_values written, rewritten;
    NN_TRY(begin(&written, arena, graph));
    NN_TRY(begin(&rewritten, arena, graph));
    nn_comparison *sums = NN_NEW(arena, nn_comparison, graph->value_count + graph->output_count);
    if (!sums)
        return NNINFER_ERROR_MEMORY;
    for (size_t row = 0; row < rows; row++)
        NN_TRY(compare_row(&written, &rewritten, ports, row, sums));
    *verdict = conclude(graph, sums);
    return NNINFER_OK;
}

nninfer_status nn_judge_rewrites(const nninfer_graph *graph, void *const *ports, size_t rows,
                                 nn_rewrite_verdict *verdict) {
    nn_arena arena = {0};
    nninfer_status status = judge(&arena, graph, ports, rows, verdict);
    nn_arena_free(&arena);
    return status;
}
