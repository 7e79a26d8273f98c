/* The stage `depthwise`: a convolution with a group for each channel, or on a CPU for a few. */
#include "layers/common/costs.h"
#include "layers/spatial/cpu_depthwise.cl.h"
#include "layers/spatial/gpu_depthwise.cl.h"
#include "layers/spatial/spatial.h"

enum { STRIP = GEMM_KNOBS, AT_ONCE, TEAM };

/* The code is unrolled over the inputs that a strip reads. */
enum { MAX_STRIP = 8, MAX_LINE_TAPS = 7, MAX_REACH = 24 };

static int64_t reach_of(const window *w, int64_t strip) {
    return (strip - 1) * w->width.stride + window_span(&w->width);
}

/* With strips of at most `longest` outputs. */
static const char *plan_strips(const nninfer_node *node, const nninfer_tile *tile, int64_t longest,
                               nninfer_stage_plan *plan) {
    window w = window_of(node);
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t vector = tile->target->vector;
    plan->knobs[STRIP] =
        nninfer_ceil_div(w.width.outputs, nninfer_ceil_div(w.width.outputs, longest));
    gemm_plan_panels(&sizes, tile, nninfer_round_up(sizes.n, vector), sizes.k, vector, plan);
    int64_t widest = tile->target->cooperative ? 1 : vector / 2;
    if (sizes.segment != sizes.group_units || widest % sizes.segment || sizes.n < vector)
        return "it takes at least a vector of channels, in groups that share it evenly";
    if (w.width.taps > MAX_LINE_TAPS || reach_of(&w, plan->knobs[STRIP]) > MAX_REACH ||
        !gemm_sums_suit(&sizes, 1))
        return "its window is too large";
    return nninfer_is_open(node->output) || nninfer_is_open(node->inputs[GEMM_X])
               ? "it takes fixed sizes"
               : NULL;
}

static const char *plan_cpu(const nninfer_node *node, const nninfer_tile *tile, int variant,
                            nninfer_stage_plan *plan) {
    const char *refusal = plan_strips(node, tile, MAX_STRIP, plan);
    if (refusal || plan->knobs[GEMM_HALF] || tile->input_half)
        return refusal ? refusal : "it takes float32";
    window w = window_of(node);
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t vector = tile->target->vector, vectors = nninfer_ceil_div(sizes.n, vector);
    int64_t strip = plan->knobs[STRIP], strips = nninfer_ceil_div(w.width.outputs, strip),
            reach = reach_of(&w, strip);
    int64_t loads = (3 + sizes.segment) * reach / 2; /* with the shuffles of a group */
    double along = (double)(w.depth.taps * w.height.taps *
                            (loads + sizes.segment * (strip + 1) * w.width.taps));
    nninfer_plan_elements(tile, sizes.m / w.width.outputs * strips,
                          30 + (double)vectors * (along + 8 * (double)strip),
                          (double)(strip * w.width.stride * w.height.stride * vectors), plan);
    plan->bytes *= (double)vector;
    return NULL;
}

/* A variant has strips of up to 1, 2, 4 or 8, and asks for the lines of the window in turn, all
 * AT_ONCE, or by a TEAM. */
static const char *plan_gpu(const nninfer_node *node, const nninfer_tile *tile, int variant,
                            nninfer_stage_plan *plan) {
    const char *refusal = plan_strips(node, tile, 1 << variant / 3, plan);
    if (refusal || nninfer_width(node->output) % 4)
        return refusal ? refusal : "its channels are not whole vectors";
    window w = window_of(node);
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t strip = plan->knobs[STRIP], reach = reach_of(&w, strip), lines = sizes.k / w.width.taps;
    int64_t at_once = plan->knobs[AT_ONCE] = variant % 3 == 1;
    int64_t team = plan->knobs[TEAM] = variant % 3 == 2 ? lines : 1;
    if ((variant % 3 && lines == 1) || (at_once && strip * sizes.k > 120) || team > tile->items)
        return "its window does not suit that";
    int64_t jobs = tile->rows * sizes.m / w.width.outputs *
                   nninfer_ceil_div(w.width.outputs, strip) * sizes.n / 4;
    int64_t loads = reach + w.width.taps, own = lines / team,
            rounds = nninfer_ceil_div(jobs, tile->items / team);
    plan->parts = nninfer_min(rounds, nninfer_enough_parts(tile));
    double turns = (double)nninfer_ceil_div(rounds, plan->parts);
    plan->scratch_floats = team > 1 ? 4 * strip * tile->items : 0;
    plan->registers = (int)(4 * strip + nninfer_min(3 * loads * (at_once ? lines : 1), 96));
    plan->operations =
        turns * tile->items *
        (double)(40 + 12 * strip + own * (4 * strip * w.width.taps + 10 * loads + 10));
    plan->bytes = turns * tile->items * (double)(reach * own) * (tile->input_half ? 4 : 8);
    plan->waits = turns * (at_once ? 1 + (double)(loads * lines) / 16 : (double)own);
    plan->barriers = team > 1 ? 2 * turns : 0;
    scale_costs(tile, (cost_factors){1, 1, 1, 1}, plan);
    return gemm_refuse_registers(plan, tile);
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    window w = window_of(node);
    gemm_define(node, plan, macros);
    nninfer_define(macros, "LINE_INSIDE(line, tap)", "(%sY_INSIDE(line, tap))",
                   w.axes == 3 ? "Z_INSIDE(line, tap) & " : "");
    /* Most of what a strip reaches is inside for every strip. */
    int64_t last = (w.width.outputs - 1) / plan->knobs[STRIP] * plan->knobs[STRIP] * w.width.stride;
    nninfer_define(macros, "REACHES(line, j)",
                   "(((j) >= %d && (j) < %d) || (uint)(LINE_X(line) + (j)) < X_SIZE)",
                   (int)w.width.before, (int)(w.width.size + w.width.before - last));
    nninfer_define_int(macros, "LINE_OUTPUTS", w.width.outputs);
    nninfer_define_int(macros, "LINE_TAPS", w.width.taps);
    nninfer_define_int(macros, "STRIDE", w.width.stride);
    nninfer_define_int(macros, "DILATION", w.width.dilation);
}

const nninfer_stage depthwise_stage = {
    .name = "depthwise",
    .source = cpu_depthwise_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "STRIP"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_cpu,
    .define = define,
    .pack = gemm_pack,
};

const nninfer_stage gpu_depthwise_stage = {
    .name = "channel_strips",
    .source = gpu_depthwise_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "STRIP", "AT_ONCE", "TEAM"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = 12,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_gpu,
    .define = define,
    .pack = gemm_pack,
};
