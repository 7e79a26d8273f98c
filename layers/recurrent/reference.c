/* The recurrent layers in plain C. */
#include "layers/recurrent/recurrent.h"

#include <math.h>
#include <stdlib.h>

/* One sequence in one direction. */
typedef struct {
    const nninfer_node *node;
    const void *const *inputs;
    cell_sizes sizes;
    int64_t sequence, direction;
    double *hidden, *cell, *reset, *sums;
} pass;

static double clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

static double apply(const pass *at, int function, double x) {
    const nninfer_setting *settings = &at->node->settings[function];
    double alpha = settings[1].number, beta = settings[2].number;
    switch ((cell_function)settings->number) {
    case SIGMOID:
        return 1 / (1 + exp(-x));
    case TANH:
        return tanh(x);
    case RELU:
        return x < 0 ? 0 : x;
    case AFFINE:
        return alpha * x + beta;
    case LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case THRESHOLDED_RELU:
        return x > alpha ? x : 0;
    case SCALED_TANH:
        return alpha * tanh(beta * x);
    case HARD_SIGMOID:
        return clamp(alpha * x + beta, 0, 1);
    case ELU:
        return x < 0 ? alpha * expm1(x) : x;
    case SOFTSIGN:
        return x / (1 + fabs(x));
    default:
        return (x < 0 ? 0 : x) + log1p(exp(-fabs(x)));
    }
}

static double activate(const pass *at, int function, double x) {
    double clip = at->node->settings[CLIP].number;
    return apply(at, function, clip > 0 ? clamp(x, -clip, clip) : x);
}

static double element(const pass *at, size_t input, int64_t index) {
    return cell_input(at->node, input) ? ((const float *)at->inputs[input])[index] : 0;
}

/* The state's product with one gate's weights, and its bias. */
static void multiply(const pass *at, const double *state, int64_t gate) {
    int64_t units = at->sizes.units, width = at->sizes.gates * units;
    for (int64_t unit = gate * units; unit < (gate + 1) * units; unit++) {
        int64_t line = at->direction * width + unit;
        double sum = element(at, BIAS, line) + element(at, PRODUCTS, at->sequence * width + unit);
        for (int64_t k = 0; at->node->inputs[WEIGHT] && k < units; k++)
            sum += state[k] * ((const float *)at->inputs[WEIGHT])[line * units + k];
        at->sums[unit] = sum;
    }
}

static double total(const pass *at, const float *x, int gate, int64_t unit) {
    return x[gate * at->sizes.units + unit] + at->sums[gate * at->sizes.units + unit];
}

static double lstm_gate(const pass *at, const float *x, int gate, int peephole, int64_t unit) {
    double sum = total(at, x, gate, unit);
    if (at->node->inputs[PEEPHOLES])
        sum += at->cell[unit] *
               element(at, PEEPHOLES, (at->direction * 3 + peephole) * at->sizes.units + unit);
    return activate(at, GATE_FUNCTION, sum);
}

static double lstm_unit(const pass *at, const float *x, int64_t unit) {
    const cell_sizes *sizes = &at->sizes;
    double input = lstm_gate(at, x, sizes->input, 0, unit);
    double forget = at->node->settings[COUPLED].number != 0
                        ? 1 - input
                        : lstm_gate(at, x, sizes->forget, 2, unit);
    double candidate = activate(at, CANDIDATE_FUNCTION, total(at, x, sizes->candidate, unit));
    at->cell[unit] = forget * at->cell[unit] + input * candidate;
    return lstm_gate(at, x, sizes->output, 1, unit) * apply(at, CELL_FUNCTION, at->cell[unit]);
}

static double gru_unit(const pass *at, const float *x, int64_t unit) {
    const cell_sizes *sizes = &at->sizes;
    double keep = activate(at, GATE_FUNCTION, total(at, x, sizes->forget, unit));
    double reset =
        sizes->resets_first ? 1 : activate(at, GATE_FUNCTION, total(at, x, sizes->reset, unit));
    int64_t own = sizes->candidate * sizes->units + unit;
    return (1 - keep) * activate(at, CANDIDATE_FUNCTION, x[own] + reset * at->sums[own]) +
           keep * at->hidden[unit];
}

static void advance(const pass *at, const float *x) {
    const cell_sizes *sizes = &at->sizes;
    for (int64_t gate = 0; gate < sizes->gates - sizes->resets_first; gate++)
        multiply(at, at->hidden, gate);
    for (int64_t unit = 0; sizes->resets_first && unit < sizes->units; unit++)
        at->reset[unit] =
            at->hidden[unit] * activate(at, GATE_FUNCTION, total(at, x, sizes->reset, unit));
    if (sizes->resets_first)
        multiply(at, at->reset, sizes->candidate);
    for (int64_t unit = 0; unit < sizes->units; unit++)
        at->hidden[unit] = sizes->gates == LSTM_GATES ? lstm_unit(at, x, unit)
                           : sizes->gates == GRU_GATES
                               ? gru_unit(at, x, unit)
                               : activate(at, CANDIDATE_FUNCTION, total(at, x, 0, unit));
}

static void run(const pass *at, void *const *outputs) {
    const cell_sizes *sizes = &at->sizes;
    const nninfer_value *lengths = at->node->inputs[LENGTHS];
    int64_t units = sizes->units,
            state = (at->sequence * sizes->directions + at->direction) * units;
    int64_t length = lengths ? nninfer_get_integer(lengths->type, at->inputs[LENGTHS], at->sequence)
                             : sizes->steps;
    bool backwards = at->direction || at->node->settings[DIRECTION].number == REVERSE;
    for (int64_t unit = 0; unit < units; unit++) {
        at->hidden[unit] = element(at, HIDDEN, state + unit);
        at->cell[unit] = element(at, CELL, state + unit);
    }
    for (int64_t i = 0; i < sizes->steps; i++) {
        int64_t step = backwards ? sizes->steps - 1 - i : i;
        int64_t line = (at->sequence * sizes->steps + step) * sizes->directions + at->direction;
        if (step < length)
            advance(at, (const float *)at->inputs[X] + line * sizes->gates * units);
        for (int64_t unit = 0; unit < units; unit++)
            ((float *)outputs[0])[line * units + unit] =
                step < length ? (float)at->hidden[unit] : 0;
    }
    for (size_t k = 1; k < at->node->output_count; k++)
        for (int64_t unit = 0; unit < units; unit++)
            ((float *)outputs[k])[state + unit] =
                length > 0 ? (float)(k == 1 ? at->hidden : at->cell)[unit] : 0;
}

nninfer_status recurrent_reference(const nninfer_node *node, const void *const *inputs,
                                   void *const *outputs) {
    pass at = {node, inputs, cell_sizes_of(node)};
    at.hidden = calloc((size_t)((3 + at.sizes.gates) * at.sizes.units), sizeof(double));
    if (!at.hidden)
        return nninfer_fail(NNINFER_ERROR_MEMORY, "out of memory");
    at.cell = at.hidden + at.sizes.units;
    at.reset = at.cell + at.sizes.units;
    at.sums = at.reset + at.sizes.units;
    for (at.sequence = 0; at.sequence < at.sizes.sequences; at.sequence++)
        for (at.direction = 0; at.direction < at.sizes.directions; at.direction++)
            run(&at, outputs);
    free(at.hidden);
    return NNINFER_OK;
}
