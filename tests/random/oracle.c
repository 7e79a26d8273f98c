#include "tests/random/oracle.h"

#include "core/base/error.h"
#include "core/ir/constant.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SHAKES = 64, MAX_INPUTS = 64 };
static const double SHAKE = 0x1p-18, REDUCED_SHAKE = 0x1p-10;
/* Beyond these, a square or a half would overflow. */
static const double LARGEST = 1e12, REDUCED_LARGEST = 1e4;

static void keep(oracle *self, const nninfer_value *value) {
    if (!value || self->memory[nn_value_of(value)->id])
        return;
    void *memory = nn_graph_alloc(&self->graph, 1, nn_value_bytes(value));
    if (memory && value->data)
        memcpy(memory, value->data, nn_value_bytes(value));
    self->memory[nn_value_of(value)->id] = memory;
}

static void *memory_of(const oracle *self, const nninfer_value *value) {
    return value ? self->memory[nn_value_of(value)->id] : NULL;
}

nninfer_status oracle_make(const recipe *from, oracle *made) {
    nninfer_graph *graph = &made->graph;
    NN_TRY(nn_graph_init(graph, "written", NULL));
    made->nan_settled = draw_graph(graph, from);
    made->memory = nn_graph_alloc(graph, graph->value_count, sizeof(void *));
    NN_TRY(graph->status);
    for (size_t i = 0; i < graph->input_count + graph->output_count; i++)
        keep(made, &nn_graph_port(graph, i)->value->base);
    for (size_t i = graph->node_count; i-- > 0;) {
        const nninfer_node *node = &graph->nodes[i]->base;
        for (size_t k = 0; k < node->input_count && memory_of(made, node->output); k++)
            keep(made, node->inputs[k]);
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        size_t count = graph->outputs[i].info.elements;
        made->expected[i] = nn_graph_alloc(graph, count, sizeof(double));
        made->spread[i] = nn_graph_alloc(graph, count, sizeof(double));
        made->whole[i] = nn_graph_alloc(graph, count, sizeof(int64_t));
    }
    return graph->status;
}

void oracle_free(oracle *self) { nn_graph_free(&self->graph); }

/* ---- Evaluating ---- */

typedef struct {
    uint64_t state;
    double amount; /* signed, so that each pattern can be tried both ways */
    double largest;
} shaker;

/* A long sum of like terms rounds the same way each time. */
static double error_growth(const nninfer_node *node) {
    if (!node || !node->type->stages)
        return 1;
    int64_t terms =
        nninfer_max(nninfer_width(node->inputs[0]), node->inputs[0]->count / node->output->count);
    return fmax(1, (double)terms / 256);
}

static void shake(const oracle *self, const nninfer_value *value, shaker *how) {
    float *x = memory_of(self, value);
    if (value->type != NNINFER_FLOAT32)
        return;
    double typical = 0, amount = how->amount;
    if (fabs(amount) < REDUCED_SHAKE)
        amount *= error_growth(value->producer);
    for (int64_t i = 0; i < value->count; i++) {
        double size = isfinite(x[i]) ? fabsf(x[i]) : 0;
        typical += size / (double)value->count;
        how->largest = fmax(how->largest, size);
    }
    for (int64_t i = 0; i < value->count && amount != 0; i++) {
        double noise = 2 * nn_random(&how->state) - 1;
        if (x[i] != 0 && isfinite(x[i]))
            x[i] += (float)(amount * noise * (fabsf(x[i]) + typical / 8));
    }
}

/* A rounded weight errs alike at every position, so a later mean does not shrink that error. */
static void shake_weights(const oracle *self, const nninfer_node *node, shaker *how) {
    const nninfer_operand *operands = nninfer_operands_of(node->type);
    for (size_t k = 0; operands[k].name; k++) {
        const nninfer_value *weight =
            operands[k].flags & NNINFER_OPERAND_HALVED ? node->inputs[k] : NULL;
        if (!weight || !weight->data)
            continue;
        memcpy(memory_of(self, weight), weight->data, nn_value_bytes(weight));
        if (fabs(how->amount) == REDUCED_SHAKE)
            shake(self, weight, how);
    }
}

static nninfer_status evaluate(oracle *self, const row *got, shaker *how) {
    const nninfer_graph *graph = &self->graph;
    for (size_t i = 0; i < graph->input_count; i++) {
        const nninfer_value *input = &graph->inputs[i].value->base;
        bool half = got->halves && input->type == NNINFER_FLOAT32;
        for (int64_t k = 0; k < input->count; k++)
            nninfer_set_real(
                input->type, memory_of(self, input), k,
                nninfer_get_real(half ? NNINFER_FLOAT16 : input->type, got->inputs[i], k));
        shake(self, input, how);
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        const nninfer_node *node = &graph->nodes[i]->base;
        const void *inputs[MAX_INPUTS];
        if (!memory_of(self, node->output))
            continue;
        shake_weights(self, node, how);
        for (size_t k = 0; k < node->input_count; k++)
            inputs[k] = memory_of(self, node->inputs[k]);
        NN_TRY(nn_node_evaluate(node, inputs, (void *[]){memory_of(self, node->output)}));
        if (!node->type->view)
            shake(self, node->output, how);
    }
    return NNINFER_OK;
}

/* ---- Judging ---- */

static double distance(double a, double b) {
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a - b) ? fabs(a - b) : INFINITY;
}

/* An integer that shaking changes at all may be anything. */
static double distance_at(const oracle *self, size_t output, nninfer_type type, const void *data,
                          int64_t i) {
    if (nn_is_real(type))
        return distance(nninfer_get_real(type, data, i), self->expected[output][i]);
    return nninfer_get_integer(type, data, i) == self->whole[output][i] ? 0 : INFINITY;
}

static void note_outputs(oracle *self, bool shaken) {
    for (size_t output = 0; output < self->graph.output_count; output++) {
        const nninfer_value *y = &self->graph.outputs[output].value->base;
        const void *data = memory_of(self, y);
        for (int64_t i = 0; i < y->count; i++) {
            double *spread = &self->spread[output][i];
            *spread = shaken ? fmax(*spread, distance_at(self, output, y->type, data, i)) : 0;
            if (shaken)
                continue;
            self->expected[output][i] = nninfer_get_real(y->type, data, i);
            self->whole[output][i] = nninfer_get_integer(y->type, data, i);
        }
    }
}

static nninfer_status compare(const oracle *self, const row *got) {
    for (size_t output = 0; output < self->graph.output_count; output++) {
        const nninfer_value *y = &self->graph.outputs[output].value->base;
        bool half = got->halves && y->type == NNINFER_FLOAT32;
        nninfer_type type = half ? NNINFER_FLOAT16 : y->type;
        for (int64_t i = 0; i < y->count; i++) {
            double expected = self->expected[output][i];
            double size = isfinite(expected) ? fabs(expected) : 0;
            double allowed = 2 * self->spread[output][i] +
                             (half ? 0x1p-11 * size + 0x1p-25 : SHAKE * size + 1e-30);
            if (distance_at(self, output, type, got->outputs[output], i) > allowed)
                return NN_FAIL(NNINFER_ERROR_DEVICE,
                               "element %" PRId64 " of y%zu is %.9g, not %.9g within %.2g", i,
                               output, nninfer_get_real(type, got->outputs[output], i), expected,
                               allowed);
        }
    }
    return NNINFER_OK;
}

nninfer_status oracle_judge(oracle *self, const row *got, bool *judged) {
    shaker still = {0};
    NN_TRY(evaluate(self, got, &still));
    *judged = still.largest <= (got->reduced || got->halves ? REDUCED_LARGEST : LARGEST);
    if (!*judged)
        return NNINFER_OK;
    note_outputs(self, false);
    for (int turn = 0; turn < SHAKES && compare(self, got) != NNINFER_OK; turn++) {
        double amount = got->reduced ? REDUCED_SHAKE : SHAKE;
        NN_TRY(evaluate(self, got, &(shaker){(uint64_t)turn / 2, turn % 2 ? amount : -amount}));
        note_outputs(self, true);
    }
    return compare(self, got);
}

/* ---- Printing ---- */

static void print_value(const nninfer_value *value, FILE *file) {
    if (!value)
        (void)fprintf(file, " -");
    else if (value->data && value->count == 1 && value->shape.rank == 0)
        (void)fprintf(file, " %g", nninfer_get_real(value->type, value->data, 0));
    else
        (void)fprintf(file, " %c%zu%s", value->data ? 'c' : 'v', nn_value_of(value)->id,
                      nninfer_shape_text(&value->shape).text);
}

static void print_node(const nninfer_node *node, FILE *file) {
    (void)fprintf(file, "  %s", nninfer_type_name(node->output->type));
    print_value(node->output, file);
    (void)fprintf(file, " = %s", node->type->name);
    for (size_t i = 0; i < node->input_count; i++)
        print_value(node->inputs[i], file);
    for (const nninfer_setting *each = node->settings; each->name; each++) {
        if (each->length || each->number != 0)
            (void)fprintf(file, each->length ? " %s:" : " %s: %g", each->name, each->number);
        for (size_t i = 0; i < each->length; i++)
            (void)fprintf(file, " %" PRId64, each->list[i]);
    }
    (void)fputc('\n', file);
}

void oracle_print(const oracle *self, FILE *file) {
    const nninfer_graph *graph = &self->graph;
    for (size_t i = 0; i < graph->node_count; i++)
        if (!self->memory || memory_of(self, graph->nodes[i]->base.output))
            print_node(&graph->nodes[i]->base, file);
    (void)fprintf(file, "  outputs:");
    for (size_t i = 0; i < graph->output_count; i++)
        print_value(&graph->outputs[i].value->base, file);
    (void)fputc('\n', file);
}
