/* The stage `depthwise`: a convolution with a group for each channel, on a CPU. */
#include "layers/spatial/depthwise.cl.h"
#include "layers/spatial/spatial.h"

enum { STRIP = GEMM_KNOBS };

/* The code is unrolled over the inputs that a strip reads. */
enum { MAX_STRIP = 8, MAX_LINE_TAPS = 7, MAX_REACH = 24 };

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    window w = window_of(node);
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t vector = tile->target->vector, vectors = nninfer_ceil_div(sizes.n, vector);
    int64_t strips = nninfer_ceil_div(w.width.outputs, MAX_STRIP);
    int64_t strip = nninfer_ceil_div(w.width.outputs, strips);
    int64_t reach = (strip - 1) * w.width.stride + window_span(&w.width);
    gemm_plan_panels(&sizes, tile, vectors * vector, sizes.k, vector, plan);
    if (sizes.segment > 1 || sizes.group_units > 1 || sizes.n < vector)
        return "it takes at least a vector of channels, each a group";
    if (w.width.taps > MAX_LINE_TAPS || reach > MAX_REACH || !gemm_sums_suit(&sizes, 1))
        return "its window is too large";
    if (plan->knobs[GEMM_HALF] || tile->input_half || nninfer_is_open(node->output) ||
        nninfer_is_open(node->inputs[GEMM_X]))
        return "it takes float32 of fixed sizes";
    plan->knobs[STRIP] = strip;
    double along =
        (double)(w.depth.taps * w.height.taps * (2 * reach + (strip + 1) * w.width.taps));
    nninfer_plan_elements(tile, sizes.m / w.width.outputs * strips,
                          30 + (double)vectors * (along + 8 * (double)strip),
                          (double)(strip * w.width.stride * w.height.stride * vectors), plan);
    plan->bytes *= (double)vector;
    return NULL;
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    window w = window_of(node);
    gemm_define(node, plan, macros);
    nninfer_define(macros, "LINE_INSIDE(line, tap)", "(%sY_INSIDE(line, tap))",
                   w.axes == 3 ? "Z_INSIDE(line, tap) & " : "");
    nninfer_define_int(macros, "LINE_OUTPUTS", w.width.outputs);
    nninfer_define_int(macros, "LINE_TAPS", w.width.taps);
    nninfer_define_int(macros, "STRIDE", w.width.stride);
    nninfer_define_int(macros, "DILATION", w.width.dilation);
}

const nninfer_stage depthwise_stage = {
    .name = "depthwise",
    .source = depthwise_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "STRIP"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan,
    .define = define,
    .pack = gemm_pack,
};
