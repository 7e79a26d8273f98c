/* Planning the stage `steps`, which runs a whole sequence in one work-group. */
#include "layers/recurrent/recurrent.h"

#include "kernels/math.cl.h"
#include "layers/recurrent/steps.cl.h"

/* WEIGHT_LANES is 0 for weights that are no constant, and so cannot be packed. With PANELS, those
 * of one vector of units follow each other, as one item reads them; else those of one term do. */
enum { WEIGHT_LANES, PANELS, LINES, SHARES, SPLIT };

enum { GATE_OPERATIONS = 32 };

static void plan_jobs(const nninfer_node *node, const nninfer_tile *tile, int64_t lines,
                      nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    cell_sizes sizes = cell_sizes_of(node);
    bool packed = node->inputs[WEIGHT]->data;
    int64_t vectors = nninfer_ceil_div(sizes.units, target->vector), chains = lines * sizes.gates;
    int64_t lanes = target->cooperative ? target->vector : 1;
    int64_t shares =
        nninfer_max(1, nninfer_min(tile->items / vectors, nninfer_min(sizes.units / 8, 16)));
    int64_t weight_bytes = sizes.gates * sizes.units * vectors * target->vector * 4;
    plan->knobs[WEIGHT_LANES] = packed ? target->vector : 0;
    plan->knobs[PANELS] = !target->cooperative;
    plan->knobs[LINES] = lines;
    plan->knobs[SHARES] = shares;
    plan->knobs[SPLIT] = target->cooperative || chains > 4 ? 1 : chains > 2 ? 2 : 4;
    plan->packed_bytes[WEIGHT] = packed ? sizes.directions * weight_bytes : 0;
    plan->scratch_floats =
        (1 + (sizes.gates > 1) + shares * sizes.gates) * lines * vectors * target->vector;
    plan->registers = target->cooperative ? (int)((chains + sizes.gates + 2) * lanes) : 0;

    int64_t jobs = nninfer_ceil_div(tile->rows * sizes.sequences, lines) * sizes.directions;
    int64_t groups = (target->cooperative ? 8 : 1) * (int64_t)target->compute_units;
    plan->parts = tile->alone ? nninfer_min(jobs, nninfer_ceil_div(groups, tile->tiles)) : 1;
    double steps = (double)(nninfer_ceil_div(jobs, plan->parts) * sizes.steps);
    int64_t terms =
        nninfer_ceil_div(shares * vectors, tile->items) * nninfer_ceil_div(sizes.units, shares);
    int64_t cells = nninfer_ceil_div(lines * vectors, tile->items);
    plan->operations = steps * tile->items * (double)lanes *
                       (double)(terms * (chains + (packed ? 1 : sizes.gates * target->vector)) +
                                cells * (sizes.gates + 1) * (GATE_OPERATIONS + shares));
    plan->bytes = steps * (double)weight_bytes;
    plan->waits = steps * (1 + (double)terms / 4);
    plan->barriers = steps * (sizes.resets_first ? 4 : 2);
}

/* The second variant passes several sequences by each weight. */
static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    cell_sizes sizes = cell_sizes_of(node);
    int64_t most = target->cooperative ? 4 : (target->vector_registers - 4) / sizes.gates;
    int64_t sequences = tile->rows * sizes.sequences;
    int64_t lines = nninfer_ceil_div(
        sequences, nninfer_ceil_div(sequences, nninfer_max(1, nninfer_min(most, 6))));
    if (variant && (lines == 1 || !node->inputs[WEIGHT] || !node->inputs[WEIGHT]->data))
        return "no sequences share weights";
    if (node->inputs[WEIGHT]) {
        plan_jobs(node, tile, variant ? lines : 1, plan);
        return target->cooperative &&
                       plan->registers > nninfer_free_registers(target, tile->items) && variant
                   ? "it needs more registers than the device has"
                   : NULL;
    }
    double lanes = target->cooperative ? target->vector : 1;
    nninfer_plan_elements(tile, sizes.sequences * nninfer_ceil_div(sizes.units, target->vector),
                          lanes * (double)((sizes.gates + 1) * GATE_OPERATIONS),
                          2 * (double)sizes.gates + 2, plan);
    return NULL;
}

static void pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                 void *packed) {
    cell_sizes sizes = cell_sizes_of(node);
    int64_t lanes = plan->knobs[WEIGHT_LANES], vectors = nninfer_ceil_div(sizes.units, lanes);
    const float *weight = node->inputs[WEIGHT]->data;
    memset(packed, 0, (size_t)plan->packed_bytes[input]);
    for (int64_t line = 0; line < sizes.directions * sizes.gates * sizes.units; line++) {
        int64_t unit = line % sizes.units, gate = line / sizes.units % sizes.gates;
        int64_t direction = line / sizes.units / sizes.gates, vector = unit / lanes;
        for (int64_t k = 0; k < sizes.units; k++) {
            int64_t at =
                plan->knobs[PANELS]
                    ? ((direction * vectors + vector) * sizes.units + k) * sizes.gates + gate
                    : ((direction * sizes.units + k) * sizes.gates + gate) * vectors + vector;
            ((float *)packed)[at * lanes + unit % lanes] = *weight++;
        }
    }
}

static void define_function(nninfer_macros *macros, const char *name, double function) {
    static const char *const expressions[FUNCTION_COUNT] = {
        [SIGMOID] = "nn_sigmoid(x)",
        [TANH] = "nn_tanh(x)",
        [RELU] = "NOT_NEGATIVE(x)",
        [AFFINE] = "alpha * x + beta",
        [LEAKY_RELU] = "x < 0.0f ? alpha * x : x",
        [THRESHOLDED_RELU] = "x > alpha ? x : (floatv)(0.0f)",
        [SCALED_TANH] = "alpha * nn_tanh(beta * x)",
        [HARD_SIGMOID] = "nn_at_most(nn_at_least(alpha * x + beta, 0.0f), 1.0f)",
        [ELU] = "x < 0.0f ? alpha * nn_expm1_bounded(x) : x",
        [SOFTSIGN] = "x / (1.0f + nn_abs(x))",
        [SOFTPLUS] = "nn_softplus(x)",
    };
    nninfer_define(macros, name, "(%s)", expressions[(int)function]);
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    cell_sizes sizes = cell_sizes_of(node);
    nninfer_define_int(macros, "GATES", sizes.gates);
    nninfer_define_int(macros, "DIRECTIONS", sizes.directions);
    nninfer_define_int(macros, "BACKWARDS", node->settings[DIRECTION].number == REVERSE);
    nninfer_define_int(macros, "SEQUENCES", sizes.sequences);
    nninfer_define_int(macros, "UNITS", sizes.units);
    nninfer_define_int(macros, "ALL_STEPS", sizes.steps);
    nninfer_define_size(macros, "STEPS", node->inputs[X], node->inputs[X]->shape.rank - 2);
    nninfer_define_int(macros, "CANDIDATE", sizes.candidate);
    nninfer_define_int(macros, "INPUT_GATE", sizes.input);
    nninfer_define_int(macros, "FORGET_GATE", sizes.forget);
    nninfer_define_int(macros, "OUTPUT_GATE", sizes.output);
    nninfer_define_int(macros, "RESET_GATE", sizes.reset);
    nninfer_define_int(macros, "RESETS_FIRST", sizes.resets_first);
    define_function(macros, "CANDIDATE_FUNCTION(x, alpha, beta)",
                    node->settings[CANDIDATE_FUNCTION].number);
    if (sizes.gates != RNN_GATES)
        define_function(macros, "GATE_FUNCTION(x, alpha, beta)",
                        node->settings[GATE_FUNCTION].number);
    if (sizes.gates == LSTM_GATES)
        define_function(macros, "CELL_FUNCTION(x, alpha, beta)",
                        node->settings[CELL_FUNCTION].number);
}

const nninfer_stage recurrent_steps = {
    .name = "steps",
    .source = steps_cl,
    .library = math_cl,
    .knobs = {"WEIGHT_LANES", "PANELS", "LINES", "SHARES", "SPLIT"},
    .layout_knobs = 1 << WEIGHT_LANES | 1 << PANELS,
    .variants = 2,
    .plan = plan,
    .define = define,
    .pack = pack,
};
