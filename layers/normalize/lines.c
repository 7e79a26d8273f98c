/* The stage that softmax, log_softmax, layer_norm and rms_norm share. */
#include "kernels/math.cl.h"
#include "kernels/reduce.cl.h"
#include "layers/common/costs.h"
#include "layers/normalize/normalize.h"

#include <math.h>

enum { TEAM, FAN, KEEP, SWAPS, EARLY, AHEAD };
enum { WARP = 32 };

/* The vectors that an item may hold: in registers on a GPU, and on the stack on a CPU. */
enum { GPU_KEPT_VECTORS = 8, PROLOGUE_KEPT_VECTORS = 16, CPU_KEPT_VECTORS = 256 };

static bool is_named(const nninfer_node *node, const char *name) {
    return !strcmp(node->type->name, name);
}

static bool is_softmax(const nninfer_node *node) {
    return is_named(node, "softmax") || is_named(node, "log_softmax");
}

nninfer_status normalize_infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const char *name = node->type->name;
    if (shape->rank == 0)
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s needs a vector, not a scalar", name);
    int64_t width = nninfer_width(node->inputs[NORM_X]);
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_value *input = node->inputs[i];
        if (input && input->type != NNINFER_FLOAT32)
            return nninfer_fail(NNINFER_ERROR_MODEL, "%s takes float32, not %s", name,
                                nninfer_type_name(input->type));
        if (input && i != NORM_X && (input->count != width || nninfer_width(input) != width))
            return nninfer_fail(
                NNINFER_ERROR_MODEL, "the %s is %s, but %s works on the last axis of %s",
                node->type->operands[i].name, nninfer_shape_text(&input->shape).text, name,
                nninfer_shape_text(shape).text);
    }
    return NNINFER_OK;
}

/* Variant v aims to give each member of a team 2^v vectors. */
static int64_t team_size(int64_t vectors, int items, int variant) {
    int64_t team = 1;
    while (team < items && team << variant < vectors)
        team *= 2;
    return team;
}

/* A prologue has few items for its lines, so each asks for as many vectors as it can keep. */
static int64_t prologue_team(int64_t vectors, const nninfer_tile *tile) {
    int64_t team = 1;
    while (team < nninfer_min(tile->items, vectors) &&
           (team < 4 || team * PROLOGUE_KEPT_VECTORS < vectors ||
            2 * team * tile->prologue_lines <= tile->items))
        team *= 2;
    return team;
}

/* That the groups of a tile share, or that a prologue computes. */
static int64_t lines_of(const nninfer_node *node, const nninfer_tile *tile) {
    return tile->prologue_lines ? tile->prologue_lines
                                : tile->rows * (node->output->count / nninfer_width(node->output));
}

static void estimate(const nninfer_node *node, const nninfer_tile *tile, double turns, double steps,
                     nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    const int64_t *knobs = plan->knobs;
    double team = (double)knobs[TEAM], fan = (double)knobs[FAN];
    double reductions = is_named(node, "rms_norm") ? 1 : 2;
    double reads = knobs[KEEP] ? 1 : reductions + 1;
    double per_vector = (is_softmax(node) ? 17 * (knobs[KEEP] ? 1 : 2) : 4) + 4 + reads;
    double joins = knobs[SWAPS] ? log2(team) : team > 1 ? team / fan + fan : 0;
    double per_line = 20 + reductions * (8 + 2 * joins);
    plan->operations = turns * tile->items *
                       (steps * per_vector * (target->cooperative ? target->vector : 1) + per_line);
    plan->barriers = plan->scratch_floats ? turns * reductions * 2 : 0;
    int kept = (int)(knobs[KEEP] + 2 * knobs[EARLY] + knobs[AHEAD]);
    plan->registers = target->cooperative ? kept * (int)steps * target->vector : 0;
    if (!tile->input_on_chip) {
        plan->bytes = (double)(lines_of(node, tile) * nninfer_width(node->output)) /
                      (double)plan->parts * reads * sizeof(float);
        plan->waits = turns * reads * (1 + steps / GPU_KEPT_VECTORS);
    }
    scale_costs(tile, (cost_factors){0.3, 1, 1, 0.3}, plan);
    if (tile->prologue_lines) { /* all groups read at once, with nothing else under way */
        plan->operations *= 0.5;
        plan->bytes *= tile->chained ? 3 : 2.4;
        plan->waits += 3 * tile->chained;
        plan->registers += 24; /* for the places of what it hands over */
    }
}

static const char *plan_lines(const nninfer_node *node, const nninfer_tile *tile, int variant,
                              nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    int64_t width = nninfer_width(node->output), vectors = nninfer_ceil_div(width, target->vector);
    int64_t team = team_size(vectors, tile->items, variant), fan = 1;
    if (variant > 0 && team == team_size(vectors, tile->items, variant - 1))
        return "it is the same as the variant before";
    if (tile->prologue_lines && (variant || width != tile->prologue_width))
        return "a prologue has one variant, for lines of its own width";
    team = tile->prologue_lines ? prologue_team(vectors, tile) : team;
    while (4 * fan * fan <= team)
        fan *= 2;
    int64_t steps = nninfer_ceil_div(vectors, team), teams = tile->items / team;
    int64_t turns = nninfer_ceil_div(lines_of(node, tile), teams);
    plan->parts = nninfer_min(turns, nninfer_enough_parts(tile));
    plan->knobs[TEAM] = team;
    plan->knobs[FAN] = fan;
    plan->knobs[KEEP] = steps <= (tile->prologue_lines  ? PROLOGUE_KEPT_VECTORS
                                  : target->cooperative ? GPU_KEPT_VECTORS
                                                        : CPU_KEPT_VECTORS);
    plan->knobs[SWAPS] = target->units & NNINFER_UNIT_MATRIX && team <= WARP && tile->items >= WARP;
    plan->knobs[EARLY] = tile->chained && steps <= GPU_KEPT_VECTORS;
    plan->knobs[AHEAD] = tile->prologue_lines && plan->knobs[KEEP] && turns > 1;
    plan->scratch_floats = team > 1 && !plan->knobs[SWAPS] ? tile->items + teams * fan : 0;
    estimate(node, tile, (double)nninfer_ceil_div(turns, plan->parts), (double)steps, plan);
    return NULL;
}

/* A NaN that the maximum loses comes back through the sum. */
static void define_softmax(nninfer_macros *macros, bool logarithm) {
    nninfer_define(macros, "CENTRE_START", "-INFINITY");
    nninfer_define(macros, "CENTRE_JOIN(a, b)", "((a) > (b) ? (a) : (b))");
    nninfer_define(macros, "TERM(distance)", "nn_exp(distance)");
    nninfer_define(macros, "FACTOR(sum, scale)",
                   logarithm ? "nn_log((floatv)(sum))" : "1.0f / sum");
    nninfer_define(macros, "RESULT(distance, term, factor)",
                   logarithm ? "(distance - factor)" : "(term * factor)");
}

static void define_norm(nninfer_macros *macros, bool centred) {
    if (centred) {
        nninfer_define(macros, "CENTRE_START", "0.0f");
        nninfer_define(macros, "CENTRE_JOIN(a, b)", "((a) + (b))");
        nninfer_define(macros, "CENTRE_IS_MEAN", "1");
    }
    nninfer_define(macros, "SQUARES", "1");
    nninfer_define(macros, "TERM(distance)", "(distance * distance)");
    nninfer_define(macros, "FACTOR(sum, scale)",
                   "rsqrt(sum / OUT_WIDTH + ATTR_EPSILON * scale * scale)");
    nninfer_define(macros, "RESULT(distance, term, factor)", "(distance * factor)");
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    bool padded =
        nninfer_define_size(macros, "SIZE", node->inputs[NORM_X], node->output->shape.rank - 1);
    nninfer_define_int(macros, "PADDED", padded);
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
    if (is_softmax(node))
        define_softmax(macros, is_named(node, "log_softmax"));
    else
        define_norm(macros, is_named(node, "layer_norm"));
}

const nninfer_stage *const normalize_stages[] = {
    &(const nninfer_stage){.name = "lines",
                           .source = reduce_cl,
                           .library = math_cl,
                           .knobs = {"TEAM", "FAN", "KEEP", "SWAPS", "EARLY", "AHEAD"},
                           .variants = 4,
                           .plan = plan_lines,
                           .define = define,
                           .size = sizeof(nninfer_stage),
                           .can_be_prologue = true},
    NULL,
};
