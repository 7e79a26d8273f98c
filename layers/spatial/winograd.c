/* The stage `winograd`: a 3 by 3 convolution with fewer products, on a CPU. Larger patches than
 * F(2 x 2, 3 x 3) would lose digits, and let a pixel disturb outputs whose window it is not in. */
#include "layers/gemm/cpu_jobs.h"
#include "layers/gemm/products.cl.h"
#include "layers/spatial/spatial.h"
#include "layers/spatial/winograd.cl.h"

#include <math.h>
#include <string.h>

enum { BLOCK_LINES = GEMM_KNOBS, X_STRIDE, JOB_PATCHES, JOB_PANELS };
enum { TAPS = 9, TERMS = 16, MAX_JOB_UNITS = 256, MIN_PATCHES = 17 };
enum { MIN_PATCHES_AFTER_RELU = 64 }; /* below which `sparse` is as fast */

static bool suits(const window_axis *axis) {
    return axis->taps == 3 && axis->stride == 1 && axis->dilation == 1;
}

static const char *refuse(const nninfer_node *node, const gemm_sizes *sizes, const window *w) {
    if (!suits(&w->width) || !suits(&w->height) || sizes->group_units < sizes->n)
        return "it takes 3 by 3 windows in one group, with no stride or dilation";
    if (nninfer_is_open(node->output) || nninfer_is_open(node->inputs[GEMM_X]))
        return "it takes fixed sizes";
    if (nninfer_is_replaceable(node->inputs[GEMM_WEIGHT]))
        return "its weights must not be replaceable";
    /* A tap of zeros, a ninth of them, would not hide its pixel from the rounding of the others. */
    if (!nninfer_is_finite(node->inputs[GEMM_WEIGHT]) || sizes->storage.many_zeros)
        return "its weights must be finite, and use every tap";
    return gemm_sums_suit(sizes, TAPS) ? NULL : GEMM_TOO_LONG;
}

/* Returns the number of jobs. */
static int64_t plan_jobs(const nninfer_tile *tile, int64_t patches, int64_t panels, int cut,
                         nninfer_stage_plan *plan) {
    int64_t *knobs = plan->knobs, panel = knobs[GEMM_PANEL];
    int64_t job_panels = gemm_even_piece(panels, MAX_JOB_UNITS / panel);
    int64_t block_floats = 4 * knobs[BLOCK_LINES] * (knobs[X_STRIDE] + (job_panels + 1) * panel);
    gemm_cut jobs = gemm_cut_jobs(tile, nninfer_ceil_div(patches, knobs[BLOCK_LINES]), block_floats,
                                  nninfer_ceil_div(panels, job_panels), 1, cut);
    knobs[JOB_PANELS] = nninfer_ceil_div(panels, jobs.panel_jobs);
    knobs[JOB_PATCHES] = jobs.blocks * knobs[BLOCK_LINES];
    plan->scratch_floats =
        4 * knobs[JOB_PATCHES] * (knobs[X_STRIDE] + (knobs[JOB_PANELS] + 1) * panel);
    return nninfer_ceil_div(patches, knobs[JOB_PATCHES]) *
           nninfer_ceil_div(panels, knobs[JOB_PANELS]);
}

static void cost_jobs(const gemm_sizes *sizes, const nninfer_tile *tile, double jobs,
                      nninfer_stage_plan *plan) {
    const int64_t *knobs = plan->knobs;
    double vector = tile->target->vector, channels = (double)sizes->segment;
    double lines = (double)knobs[BLOCK_LINES], vectors = (double)knobs[GEMM_PANEL] / vector;
    double patches = (double)knobs[JOB_PATCHES], panels = (double)knobs[JOB_PANELS];
    double block = gemm_block_operations(lines, vectors, channels, 1);
    double transform = 4 * (80 + 32 * ceil(channels / vector));
    plan->operations =
        jobs * patches * (panels * (TERMS * block / lines + 80 * vectors) + transform + 160);
    plan->bytes = jobs * 4 * channels * (TERMS * panels * vectors * vector + 8 * patches);
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan) {
    window w = window_of(node);
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t patches = tile->rows * w.images * nninfer_ceil_div(w.height.outputs, 2) *
                      nninfer_ceil_div(w.width.outputs, 2);
    int64_t *knobs = plan->knobs, panel;
    const char *refusal = refuse(node, &sizes, &w);
    if (!refusal && patches < (gemm_input_often_zero(node) ? MIN_PATCHES_AFTER_RELU : MIN_PATCHES))
        return "so few patches would not repay its larger weights";
    if (refusal || (refusal = gemm_choose_block(tile, patches, sizes.n, &variant,
                                                &knobs[BLOCK_LINES], &panel)))
        return refusal;
    gemm_plan_panels(&sizes, tile, panel, TERMS * sizes.segment, panel, plan);
    if (knobs[GEMM_HALF])
        return "it takes float32 weights";
    plan->products *= TERMS / (4.0 * TAPS);
    knobs[X_STRIDE] = gemm_line_stride(sizes.segment);
    int64_t jobs = plan_jobs(tile, patches, nninfer_ceil_div(sizes.n, panel), variant, plan);
    plan->parts = tile->alone ? jobs : 1;
    cost_jobs(&sizes, tile, (double)jobs / (double)plan->parts, plan);
    return NULL;
}

static void transform_taps(const double *taps, size_t step, double *terms) {
    terms[0] = taps[0];
    terms[step] = (taps[0] + taps[2 * step] + taps[step]) / 2;
    terms[2 * step] = (taps[0] + taps[2 * step] - taps[step]) / 2;
    terms[3 * step] = taps[2 * step];
}

static void transform_filter(const float *filter, double *terms) {
    double rows[TERMS];
    for (size_t i = 0; i < 3; i++)
        transform_taps((double[]){filter[3 * i], filter[3 * i + 1], filter[3 * i + 2]}, 1,
                       rows + 4 * i);
    for (size_t i = 0; i < 4; i++)
        transform_taps(rows + i, 4, terms + i);
}

static void pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                 void *packed) {
    if (input == GEMM_BIAS) {
        gemm_pack(node, plan, input, packed);
        return;
    }
    gemm_sizes sizes = gemm_sizes_of(node);
    int64_t panel = plan->knobs[GEMM_PANEL], channels = sizes.segment;
    memset(packed, 0, (size_t)plan->packed_bytes[input]);
    for (int64_t first = 0; first < sizes.n; first += panel)
        for (int64_t channel = 0; channel < channels; channel++) {
            float *to = (float *)packed + first * TERMS * channels + channel * panel;
            for (int64_t unit = 0; unit < nninfer_min(panel, sizes.n - first); unit++) {
                double terms[TERMS];
                transform_filter(sizes.weight + (first + unit) * sizes.k + channel * TAPS, terms);
                for (int64_t term = 0; term < TERMS; term++)
                    to[term * channels * panel + unit] = (float)terms[term];
            }
        }
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    window w = window_of(node);
    gemm_define(node, plan, macros);
    nninfer_define_int(macros, "LINE_OUTPUTS", w.width.outputs);
    nninfer_define_int(macros, "IMAGE_LINES", w.height.outputs);
}

const nninfer_stage winograd_stage = {
    .name = "winograd",
    .source = winograd_cl,
    .library = products_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "BLOCK_LINES", "X_STRIDE", "JOB_PATCHES", "JOB_PANELS"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = BLOCK_SHAPES * CUT_COUNT,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan,
    .define = define,
    .pack = pack,
};
