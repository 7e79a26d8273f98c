#include "core/exec/oracle.h"

#include "core/base/error.h"
#include "core/os/clock.h"

/* Slices hold about this many elements, so that progress moves and memory stays small. */
enum { SLICE_ELEMENTS = 1 << 18 };

struct nn_oracle {
    const nn_steps *steps;
    char **memory;                 /* by value id: a slice of rows */
    const void **inputs;           /* of the node being evaluated */
    uint64_t *start_ns, *spent_ns; /* by layer */
    size_t slice_rows;
};

nninfer_status nn_oracle_create(nn_arena *arena, const nn_engine *engine, nn_oracle **result) {
    const nninfer_graph *graph = &engine->model->graph;
    size_t elements = 1, most_inputs = 1;
    for (size_t i = 0; i < graph->node_count; i++) {
        const nninfer_node *node = &graph->nodes[i]->base;
        for (size_t k = 0; k < node->output_count; k++)
            elements += (size_t)node->outputs[k]->count;
        most_inputs = node->input_count > most_inputs ? node->input_count : most_inputs;
    }
    nn_oracle layout = {.steps = &engine->steps,
                        .memory = NN_NEW(arena, char *, graph->value_count),
                        .inputs = NN_NEW(arena, const void *, most_inputs),
                        .start_ns = NN_NEW(arena, uint64_t, graph->layer_count),
                        .spent_ns = NN_NEW(arena, uint64_t, graph->layer_count),
                        .slice_rows = SLICE_ELEMENTS / elements + 1};
    if (!layout.memory || !layout.inputs || !layout.start_ns || !layout.spent_ns)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < graph->node_count; i++) {
        const nninfer_node *node = &graph->nodes[i]->base;
        for (size_t k = 0; k < node->output_count; k++) {
            size_t id = nn_value_of(node->outputs[k])->id;
            if (node->type->view || engine->steps.lifetimes[id].port != NN_NONE)
                continue;
            layout.memory[id] =
                nn_arena_alloc(arena, layout.slice_rows, nn_value_bytes(node->outputs[k]));
            if (!layout.memory[id])
                return NNINFER_ERROR_MEMORY;
        }
    }
    *result = nn_arena_copy(arena, &layout, 1, sizeof layout);
    return *result ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

static void *row_of(const nn_oracle *oracle, const nninfer_value *value, size_t row) {
    if (!value)
        return NULL;
    const nn_value *storage = nn_storage_of(value);
    return storage->base.data ? (void *)storage->base.data
                              : oracle->memory[storage->id] + row * nn_value_bytes(value);
}

static nninfer_status run_node(nn_oracle *oracle, const nninfer_node *node, size_t rows) {
    for (size_t row = 0; row < rows && !node->type->view; row++) {
        for (size_t i = 0; i < node->input_count; i++)
            oracle->inputs[i] = row_of(oracle, node->inputs[i], row);
        void *outputs[NNINFER_MAX_RESULTS];
        for (size_t i = 0; i < node->output_count; i++)
            outputs[i] = row_of(oracle, node->outputs[i], row);
        NN_TRY(nn_node_evaluate(node, oracle->inputs, outputs));
    }
    return NNINFER_OK;
}

static nninfer_status run_slice(nn_oracle *oracle, const nninfer_graph *graph, size_t rows) {
    for (size_t i = 0; i < graph->layer_count; i++)
        oracle->start_ns[i] = oracle->spent_ns[i] = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        size_t layer = graph->nodes[i]->layer;
        uint64_t start_ns = nn_now_ns();
        nninfer_status status = run_node(oracle, &graph->nodes[i]->base, rows);
        if (status != NNINFER_OK) {
            nn_error_context("layer '%s'", graph->layers[layer].name);
            return status == NNINFER_ERROR_MEMORY ? status : NNINFER_ERROR_INPUT;
        }
        oracle->spent_ns[layer] += nn_now_ns() - start_ns;
        if (!oracle->start_ns[layer])
            oracle->start_ns[layer] = start_ns;
    }
    return NNINFER_OK;
}

static nninfer_status report(const nn_oracle *oracle, const nn_call *call, size_t rows_done) {
    const nninfer_graph *graph = call->graph;
    nninfer_event event = {.kind = NNINFER_EVENT_LAYER,
                           .count = nn_live_layers(graph),
                           .rows_done = rows_done,
                           .rows = call->rows};
    for (size_t i = 0; i < graph->layer_count; i++) {
        if (!graph->layers[i].last)
            continue;
        size_t host = graph->layers[i].last->layer; /* another, if a rewrite folded it away */
        event.name = graph->layers[i].name;
        event.fused = host != i;
        event.dispatch = host;
        event.start_ns = oracle->start_ns[host];
        event.device_ns = oracle->spent_ns[host];
        NN_TRY(nn_notify(call->listener, event));
        event.index++;
    }
    return NNINFER_OK;
}

nninfer_status nn_oracle_run(nn_oracle *oracle, const nn_call *call) {
    const nn_steps *steps = oracle->steps;
    for (size_t done = 0; done < call->rows;) {
        NN_TRY(nn_check_cancelled(call));
        size_t rows =
            call->rows - done < oracle->slice_rows ? call->rows - done : oracle->slice_rows;
        for (size_t i = 0; i < steps->port_count; i++)
            oracle->memory[steps->ports[i]->id] =
                (char *)call->ports[i] + done * nn_value_bytes(&steps->ports[i]->base);
        NN_TRY(run_slice(oracle, call->graph, rows));
        done += rows;
        if (call->listener->function)
            NN_TRY(report(oracle, call, done));
    }
    return NNINFER_OK;
}
