/* Reductions that combine all their terms: sums, means, norms and extremes. */
#include "layers/common/costs.h"
#include "layers/reduce/fold.cl.h"
#include "layers/reduce/reduce.h"
#include "layers/shape/reshape.h"

#include <math.h>

typedef enum { ADD, MULTIPLY, LARGER, SMALLER, LOG_ADD_EXP } combiner;
typedef enum { PLAIN, MAGNITUDE, SQUARE } term;
typedef enum { AS_IS, MEAN, ROOT } finisher;

typedef struct {
    nninfer_layer_type type; /* first, so that a node's type leads here */
    combiner combine;
    term term;
    finisher finish;
} fold;

static const fold *fold_of(const nninfer_node *node) { return (const fold *)node->type; }

/* These take two passes. The first finds the peak, by which the second keeps its terms in range. */
static bool needs_peak(const fold *how) {
    return how->combine == LOG_ADD_EXP || how->finish == ROOT;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    const fold *how = fold_of(node);
    bool extreme = how->combine == LARGER || how->combine == SMALLER;
    if ((needs_peak(how) && *type != NNINFER_FLOAT32) || (!extreme && *type == NNINFER_BOOL))
        return nninfer_fail(NNINFER_ERROR_MODEL, "%s does not take %s", node->type->name,
                            nninfer_type_name(*type));
    return refuse_uint64(node) ? NNINFER_ERROR_MODEL : reduce_infer(node, type, shape);
}

/* ---- The reference ---- */

static const double starts[] = {0, 1, -INFINITY, INFINITY, -INFINITY};

static double fold_real(const fold *how, double sum, double x) {
    x = how->term == SQUARE ? x * x : how->term == MAGNITUDE ? fabs(x) : x;
    switch (how->combine) {
    case ADD:
        return sum + x;
    case MULTIPLY:
        return sum * x;
    case LARGER:
        return x > sum || isnan(x) ? x : sum;
    case SMALLER:
        return x < sum || isnan(x) ? x : sum;
    default:
        return sum == x ? x + log(2) : fmax(sum, x) + log1p(exp(-fabs(sum - x)));
    }
}

/* Unsigned, so that it may wrap. */
static int64_t fold_integer(const fold *how, int64_t sum, int64_t x) {
    uint64_t bits = how->term == MAGNITUDE && x < 0 ? -(uint64_t)x : (uint64_t)x;
    bits *= how->term == SQUARE ? bits : 1;
    if (how->combine == ADD || how->combine == MULTIPLY)
        return (int64_t)(how->combine == ADD ? (uint64_t)sum + bits : (uint64_t)sum * bits);
    return how->combine == LARGER ? nninfer_max(sum, x) : nninfer_min(sum, x);
}

static int64_t integer_start(const fold *how, nninfer_type type) {
    int64_t storage = 0;
    if (type == NNINFER_BOOL)
        return how->combine == SMALLER;
    nninfer_set_real(type, &storage, 0, starts[how->combine]);
    return nninfer_get_integer(type, &storage, 0);
}

static int64_t whole_mean(int64_t quotients, int64_t remainders, int64_t count) {
    int64_t mean = quotients + remainders / count, left = remainders % count;
    return mean - (mean > 0 && left < 0) + (mean < 0 && left > 0);
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    const fold *how = fold_of(node);
    reduce_layout layout = reduce_layout_of(node);
    nninfer_type type = node->output->type;
    int64_t divisor = how->finish == MEAN ? layout.terms : 1;
    for (int64_t i = 0; i < node->output->count; i++) {
        double real = starts[how->combine];
        int64_t whole = type == NNINFER_FLOAT32 ? 0 : integer_start(how, type);
        int64_t left = 0; /* of an integer mean, whose terms are divided first */
        for (int64_t k = 0; k < layout.terms; k++) {
            int64_t at = reduce_offset(&layout.kept, i) + reduce_offset(&layout.summed, k);
            if (type == NNINFER_FLOAT32) {
                real = fold_real(how, real, nninfer_get_real(type, inputs[0], at));
                continue;
            }
            int64_t x = nninfer_get_integer(type, inputs[0], at);
            whole = fold_integer(how, whole, x / divisor);
            left += x % divisor;
        }
        if (type == NNINFER_FLOAT32)
            nninfer_set_real(type, output, i,
                             how->finish == ROOT ? sqrt(real) : real / (double)divisor);
        else
            nninfer_set_integer(type, output, i, whole_mean(whole, left, nninfer_max(1, divisor)));
    }
    return NNINFER_OK;
}

/* ---- The stage ---- */

enum { TEAM, VECTORS, ACROSS };

static bool keeps_last_axis(const nninfer_node *node) {
    return nninfer_width(node->inputs[0]) > 1 &&
           reduce_pass_axis(node, 0, node->inputs[0]->shape.rank - 1) >= 0;
}

static void plan_teams(const nninfer_node *node, const nninfer_tile *tile, int64_t terms,
                       nninfer_stage_plan *plan) {
    int64_t team = plan->knobs[TEAM], jobs = tile->rows * node->output->count;
    int64_t rounds = nninfer_ceil_div(jobs, tile->items / team);
    int64_t idle_groups = nninfer_ceil_div(
        (tile->chained ? 1 : 4) * (int64_t)tile->target->compute_units, tile->tiles);
    plan->parts = tile->alone ? nninfer_min(rounds, idle_groups) : 1;
    double own = (double)nninfer_ceil_div(rounds, plan->parts);
    plan->scratch_floats = tile->items;
    plan->operations = own * tile->items * (double)(3 * nninfer_ceil_div(terms, team) + 2 * team);
    plan->barriers = 2 * own;
    if (!tile->input_on_chip) {
        /* Members of a team that read far apart each fetch a sector. */
        plan->bytes = (keeps_last_axis(node) && tile->alone ? 32 : 4) * (double)(jobs * terms) /
                      (double)plan->parts;
        plan->waits = own * (double)nninfer_ceil_div(terms, 4 * team);
    }
}

/* A group takes `columns` vectors of outputs at a time. */
static const char *plan_teams_across(const nninfer_node *node, const nninfer_tile *tile,
                                     int64_t terms, int64_t columns, nninfer_stage_plan *plan) {
    enum { SECTOR_BYTES = 32, AT_ONCE = 8 };
    int64_t team = tile->items / columns, width = nninfer_width(node->inputs[0]);
    if (!tile->target->cooperative || !keeps_last_axis(node) || needs_peak(fold_of(node)) ||
        team < 1 || team > terms)
        return "it is for a GPU's teams, where the last axis is kept";
    plan->knobs[TEAM] = team;
    plan->knobs[ACROSS] = nninfer_ceil_div(width, tile->target->vector);
    int64_t rounds =
        nninfer_ceil_div(tile->rows * node->output->count / width * plan->knobs[ACROSS], columns);
    plan->parts = nninfer_min(rounds, nninfer_enough_parts(tile));
    plan->scratch_floats = team > 1 ? (int64_t)tile->items * tile->target->vector : 0;
    plan->registers = AT_ONCE * tile->target->vector;
    double own = (double)nninfer_ceil_div(rounds, plan->parts), halvings = log2((double)team);
    int64_t turns = nninfer_ceil_div(terms, team), run = columns * (tile->input_half ? 8 : 16);
    plan->operations = own * tile->items * (14 * (double)turns + 8 * halvings + 40);
    plan->barriers = own * halvings;
    if (!tile->input_on_chip) { /* a short run costs a sector more */
        plan->bytes = own * (double)(terms * (run + SECTOR_BYTES));
        plan->waits = own * (double)nninfer_ceil_div(turns, AT_ONCE);
    }
    scale_costs(tile, (cost_factors){1, 1, 1, 1}, plan);
    return NULL;
}

/* Variant 1 is for many floats: teams on a GPU, and vectors on a CPU. Those lie along the terms, or
 * ACROSS the outputs where the last axis is kept, as an image's channels are. The later variants
 * are for that case on a GPU. */
static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    reduce_layout layout = reduce_layout_of(node);
    int64_t terms = layout.terms, vector = tile->target->vector, steps = terms;
    plan->knobs[TEAM] = 1;
    if (variant && (node->output->type != NNINFER_FLOAT32 || terms < 2 * vector))
        return "it is for many float32 terms";
    if (variant > 1)
        return plan_teams_across(node, tile, terms, 1 << (variant - 1), plan);
    if (variant && tile->target->cooperative) {
        while (plan->knobs[TEAM] < tile->items && plan->knobs[TEAM] * plan->knobs[TEAM] < terms)
            plan->knobs[TEAM] *= 2;
        plan_teams(node, tile, terms, plan);
        return plan->knobs[TEAM] > 1 ? NULL : "a team needs several items";
    }
    int64_t width = nninfer_width(node->inputs[0]);
    if (variant && keeps_last_axis(node) && !needs_peak(fold_of(node))) {
        plan->knobs[ACROSS] = nninfer_ceil_div(width, vector);
        nninfer_plan_elements(tile, node->output->count / width * plan->knobs[ACROSS],
                              3 * (double)terms, (double)terms, plan);
        plan->bytes *= (double)nninfer_min(width, vector);
        return NULL;
    }
    if (variant) {
        if (layout.summed.shape.rank != 1 || layout.summed.strides[0] != 1)
            return "the terms are not neighbours";
        plan->knobs[VECTORS] = terms / vector;
        steps = terms / vector + vector + terms % vector;
    }
    nninfer_plan_elements(tile, node->output->count, 3 * (double)steps, (double)terms, plan);
    return NULL;
}

static void define_peak(const fold *how, nninfer_macros *macros) {
    if (how->finish == ROOT) {
        nninfer_define(macros, "SIZE_OF(x)", "fabs(x)");
        nninfer_define(macros, "LEVEL(peak)",
                       "(peak > 0x1p40f ? 0x1p-80f : peak < 0x1p-40f ? 0x1p88f : 1.0f)");
        nninfer_define(macros, "TERM(x)", "((x) * level * ((x) * level))");
        nninfer_define(macros, "FINISH(a)", "nn_divide(nn_sqrt((floatv)(a)), (floatv)(level)).s0");
    } else {
        nninfer_define(macros, "SIZE_OF(x)", "(x)");
        nninfer_define(macros, "LEVEL(peak)", "(fabs(peak) < INFINITY ? peak : 0.0f)");
        nninfer_define(macros, "TERM(x)", "exp((x) - level)");
        nninfer_define(macros, "FINISH(a)", "(log(a) + level)");
    }
}

/* Integers are summed and multiplied without a sign, so that they wrap. */
static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    static const char *const lowest[] = {"-INFINITY", "LONG_MIN", "INT_MIN", "0"};
    static const char *const highest[] = {"INFINITY", "LONG_MAX", "INT_MAX", "1"};
    static const char *const combines[] = {"(a) + (b)", "(a) * (b)",
                                           "(b) > (a) || (b) != (b) ? (b) : (a)",
                                           "(b) < (a) || (b) != (b) ? (b) : (a)", "(a) + (b)"};
    static const char *const terms[][3] = {
        {"x", "(x) < 0 ? -(ulong)(x) : (ulong)(x)", "(ulong)(x) * (ulong)(x)"},
        {"x", "fabs(x)", "(x) * (x)"}};
    const fold *how = fold_of(node);
    nninfer_type type = node->output->type;
    bool real = type == NNINFER_FLOAT32;
    bool extreme = how->combine == LARGER || how->combine == SMALLER;
    const char *start[] = {"0", "1", lowest[type], highest[type], "0"};
    reduce_define_layout(node, macros);
    bool integer_mean = !real && how->finish == MEAN;
    nninfer_define(macros, "SUM_TYPE",
                   real || extreme ? "OUT_TYPE"
                   : integer_mean  ? "long2"
                                   : "ulong");
    nninfer_define_int(macros, "CARRIES", real && !extreme && how->combine != MULTIPLY);
    nninfer_define(macros, "START", "(%s)", start[how->combine]);
    nninfer_define(macros, "COMBINE(a, b)", "(%s)", combines[how->combine]);
    if (needs_peak(how)) {
        define_peak(how, macros);
    } else if (integer_mean) {
        nninfer_define(macros, "TERM(x)", "(long2)((x) / COUNTED, (x) %% COUNTED)");
        nninfer_define(macros, "FINISH(a)", "OWN(whole_mean)(a, max(COUNTED, 1))");
    } else {
        nninfer_define(macros, "TERM(x)", "(%s)", terms[real][how->term]);
        nninfer_define(macros, "FINISH(a)",
                       how->finish == MEAN ? "nn_divide((floatv)(a), (floatv)(COUNTED)).s0"
                                           : "(a)");
    }
}

static const nninfer_stage *const stages[] = {
    &(const nninfer_stage){.name = "fold",
                           .source = fold_cl,
                           .knobs = {"TEAM", "VECTORS", "ACROSS"},
                           .variants = 7,
                           .plan = plan,
                           .define = define},
    NULL,
};

/* ---- Descriptors ---- */

static const nninfer_attribute attributes[] = {
    {"axes", NNINFER_ATTRIBUTE_INTS, "the axes to reduce; by default the last",
     .min = -NNINFER_MAX_RANK, .max = NNINFER_MAX_RANK - 1},
    {"keepdims", NNINFER_ATTRIBUTE_BOOL, "keep those axes, with size 1"},
    {0},
};

/* Some widths keep the last axis, with enough terms for vectors across the outputs. */
static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x, const char *type) {
    if (x->count % 25 && x->count % 64)
        return add_unary(graph, type, x);
    x = add_reshape(graph, x, &(nninfer_shape){2, {-1, x->count % 25 ? 2 : 25}});
    return nninfer_add_node(graph, type, &x, 1,
                            NNINFER_SETTINGS({"axes", .list = &(int64_t){0}, .length = 1}));
}

/* Sums and products that only wrap have the same bits with a sign as without. */
#define NEEDS_SIGN(combine, term, finish) \
    ((combine) > MULTIPLY || (term) == MAGNITUDE || (finish) != AS_IS)

#define FOLD(id, text, combine, term, finish, ...) \
    static const nninfer_value *sample_##id(nninfer_graph *graph, const nninfer_value *x) { \
        return sample(graph, x, #id); \
    } \
    static const fold id = { \
        {.size = sizeof(nninfer_layer_type), \
         .name = #id, \
         .help = (text), \
         .attributes = attributes, \
         .takes_types = NEEDS_SIGN(combine, term, finish) * NNINFER_TYPE_BIT(NNINFER_UINT64), \
         .infer = infer, \
         .infer_sizes = other_sizes_are_fixed, \
         .stages = stages, \
         .takes_half = true, \
         .reference = reference, \
         .sample = sample_##id, \
         .onnx = NNINFER_ONNX(__VA_ARGS__), \
         .bounds_axis = reduce_bounds_axis, \
         .pass_axis = reduce_pass_axis}, \
        combine, \
        term, \
        finish}

FOLD(reduce_sum, "The sum over axes", ADD, PLAIN, AS_IS, {"ReduceSum", reduce_map},
     {"ReduceLogSum", reduce_map_real, TAKES_UINT64});
FOLD(reduce_mean, "The mean over axes", ADD, PLAIN, MEAN, {"ReduceMean", reduce_map});
FOLD(reduce_prod, "The product over axes", MULTIPLY, PLAIN, AS_IS, {"ReduceProd", reduce_map});
FOLD(reduce_max, "The largest over axes", LARGER, PLAIN, AS_IS, {"ReduceMax", reduce_map});
FOLD(reduce_min, "The smallest over axes", SMALLER, PLAIN, AS_IS, {"ReduceMin", reduce_map});
FOLD(reduce_l1, "The sum of magnitudes over axes", ADD, MAGNITUDE, AS_IS, {"ReduceL1", reduce_map});
FOLD(reduce_l2, "The Euclidean norm over axes", ADD, SQUARE, ROOT, {"ReduceL2", reduce_map_real});
FOLD(reduce_sum_square, "The sum of squares over axes", ADD, SQUARE, AS_IS,
     {"ReduceSumSquare", reduce_map});
FOLD(reduce_log_sum_exp, "The logarithm of the sum of exponentials over axes", LOG_ADD_EXP, PLAIN,
     AS_IS, {"ReduceLogSumExp", reduce_map_real});

static const nninfer_layer_type rules = {
    .size = sizeof(nninfer_layer_type),
    .name = "reduce",
    .onnx = NNINFER_ONNX({"LpNormalization", reduce_map_lp_normalization},
                         {"Normalizer", reduce_map_normalizer, .domain = NNINFER_ONNX_ML}),
};

const nninfer_layer_type *const reduce_layers[] = {
    &reduce_sum.type,
    &reduce_mean.type,
    &reduce_prod.type,
    &reduce_max.type,
    &reduce_min.type,
    &reduce_l1.type,
    &reduce_l2.type,
    &reduce_sum_square.type,
    &reduce_log_sum_exp.type,
    &argmax_type,
    &argmin_type,
    &top_k_type,
    &cumsum_type,
    &rules,
    NULL,
};
