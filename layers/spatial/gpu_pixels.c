/* The stage `tensor_pixels`: an image's first convolution, whose taps are too short to copy. */
#include "layers/common/costs.h"
#include "layers/spatial/gpu_pixels.cl.h"
#include "layers/spatial/spatial.h"

#include <string.h>

enum { BAND = GEMM_KNOBS, SPAN, PATCH_WIDTH, PATCH_PIXELS };
enum { PANEL = 32, MOST_CHANNELS = 4, STEP_TAPS = 4, BAND_CHOICES = 4, LANES = 32 };
enum { MOST_PIXELS = 1 << 13 }; /* whose offsets in bytes fit in 16 bits */

static int64_t reach(const window_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + window_span(axis);
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    if (tile->target->precision != NNINFER_PRECISION_F16 || !tile->alone || tile->items < LANES)
        return "it is for f16, and needs a dispatch of its own";
    window w = window_of(node);
    gemm_sizes sizes = gemm_sizes_of(node);
    if (w.channels > MOST_CHANNELS || sizes.segment < w.channels || !node->inputs[GEMM_X]->count ||
        !node->output->count)
        return "it is for few channels";
    int64_t band = 1 << gemm_digit(&variant, BAND_CHOICES);
    int64_t spans = nninfer_ceil_div(w.width.outputs, 64 << variant);
    int64_t span = nninfer_ceil_div(w.width.outputs, spans), width = reach(&w.width, span);
    int64_t steps = nninfer_ceil_div(window_taps(&w), STEP_TAPS);
    if (band >= 2 * w.height.outputs ||
        (double)width * (double)reach(&w.height, band) > MOST_PIXELS)
        return "its block does not suit the image";
    int64_t pixels = width * reach(&w.height, band);

    sizes.storage = (nninfer_storage){0}; /* tensor cores have formats of their own */
    gemm_plan_panels(&sizes, tile, PANEL, steps * STEP_TAPS * MOST_CHANNELS, PANEL, plan);
    plan->knobs[BAND] = band;
    plan->knobs[SPAN] = span;
    plan->knobs[PATCH_WIDTH] = width;
    plan->knobs[PATCH_PIXELS] = pixels;
    plan->parts = tile->rows * w.images * nninfer_ceil_div(w.height.outputs, band) * spans;
    plan->scratch_floats = 2 * pixels;
    plan->registers = (int)nninfer_min(10 * steps + 32, INT16_MAX);

    double panels = (double)nninfer_ceil_div(sizes.n, PANEL),
           copies = (double)nninfer_ceil_div(pixels, tile->items),
           turns = (double)nninfer_ceil_div(band * span, tile->items / 2);
    plan->operations =
        tile->items *
        (25 * copies + panels * (32 * (double)steps + turns * (28 * (double)steps + 100)));
    plan->bytes = (double)(pixels * w.channels) * (tile->input_half ? 2 : 4) +
                  (double)plan->packed_bytes[GEMM_WEIGHT];
    plan->waits = 1 + copies / 8 + panels * (1 + turns * (1 + tile->map_loads));
    plan->barriers = 1;
    scale_costs(tile, (cost_factors){0.7, 1, 1, 1}, plan);
    return gemm_refuse_registers(plan, tile);
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    window w = window_of(node);
    gemm_define(node, plan, macros);
    nninfer_define_int(macros, "IMAGES", w.images);
    nninfer_define_int(macros, "OUT_ROWS", w.height.outputs);
    nninfer_define_int(macros, "OUT_COLUMNS", w.width.outputs);
    nninfer_define_int(macros, "Y_STRIDE", w.height.stride);
    nninfer_define_int(macros, "X_STRIDE", w.width.stride);
}

/* For each step, a panel is two sets of 16 units, with four words for each lane. */
static void pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                 void *packed) {
    if (input != GEMM_WEIGHT) {
        gemm_pack(node, plan, input, packed);
        return;
    }
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t steps = plan->knobs[GEMM_DEPTH] / STEP_TAPS / MOST_CHANNELS;
    memset(packed, 0, (size_t)plan->packed_bytes[input]);
    for (int64_t unit = 0; unit < sizes.n; unit++)
        for (int64_t tap = 0; tap * sizes.segment < sizes.k; tap++) {
            uint32_t words[2] = {0};
            gemm_round_weights(&sizes, unit, tap * sizes.segment, sizes.segment, true, words);
            int64_t set = (unit / PANEL * steps + tap / STEP_TAPS) * 2 + unit / 2 % 2;
            int64_t lane = unit % PANEL / 4 * STEP_TAPS + tap % STEP_TAPS;
            uint32_t *own = (uint32_t *)packed + (set * LANES + lane) * 4 + unit % 2;
            own[0] = words[0];
            own[2] = words[1];
        }
}

const nninfer_stage tensor_pixels_stage = {
    .name = "tensor_pixels",
    .source = gpu_pixels_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "BAND", "SPAN", "PATCH_WIDTH", "PATCH_PIXELS"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = BAND_CHOICES * 2,
    .plan = plan,
    .define = define,
    .pack = pack,
    .units = NNINFER_UNIT_MATRIX,
};
