/* The stage `pairs`: a GEMM of 8-bit integers on a CPU, by dot products of two 16-bit ones. */
#include "layers/gemm/cpu.h"

#include "layers/cast/quantize.h"
#include "layers/common/nodes.h"
#include "layers/gemm/cpu_pairs.cl.h"

#include <math.h>
#include <string.h>

enum { PAIRS_LINES = GEMM_KNOBS, PAIRS_RUN_LINES, PAIRS_BY_LINES };
enum { SHAPE_COUNT = 4 };

/* Inputs reach 510 and stored weights 128, so longer sums might overflow. */
enum { MAX_INPUTS = 1 << 14 };

static bool is_whole_constant(const nninfer_value *value) {
    double number = 0;
    return is_scalar(value, &number) && fabs(number) <= UINT8_MAX && number == rint(number);
}

/* Whether it holds only whole numbers from -255 to 255. */
static bool is_byte(const nninfer_value *value) {
    const nninfer_node *maker = under_views(value)->producer;
    if (nninfer_type_size(value->type) == 1 || is_whole_constant(value))
        return true;
    if (is_a(maker, "cast"))
        return nninfer_type_size(maker->inputs[0]->type) == 1;
    return is_a(maker, "quantize") && fabs(maker->settings[QUANTIZE_LOW].number) <= UINT8_MAX &&
           fabs(maker->settings[QUANTIZE_HIGH].number) <= UINT8_MAX;
}

static bool has_integer_input(const nninfer_node *node) {
    const nninfer_node *maker = made_by(under_views(node->inputs[GEMM_X]), "dequantize");
    return maker && is_number(maker->inputs[QUANTIZE_SCALE], 1) &&
           is_byte(maker->inputs[QUANTIZE_X]) && is_byte(maker->inputs[QUANTIZE_ZERO_POINT]);
}

static const char *plan_pairs(const nninfer_node *node, const nninfer_tile *tile, int variant,
                              nninfer_stage_plan *plan) {
    static const int64_t shapes[SHAPE_COUNT][2] = {{1, 4}, {4, 2}, {5, 2}, {6, 4}};
    const nninfer_target *target = tile->target;
    gemm_sizes sizes = gemm_sizes_of(node);
    if (sizes.storage.type != NNINFER_INT8 || sizes.k > MAX_INPUTS || !has_integer_input(node))
        return "it multiplies 8-bit integers";
    if (target->vector < 8)
        return "it needs vectors of 256 bits";
    if (sizes.group_units < sizes.n || (sizes.segment < sizes.k && sizes.segment % 2))
        return "it takes one group, and segments of whole pairs";
    const int64_t *shape = shapes[gemm_digit(&variant, SHAPE_COUNT)];
    int64_t lines = shape[0], vectors = shape[1];
    int64_t all_lines = tile->rows * sizes.m, pairs = nninfer_ceil_div(sizes.k, 2);
    if (lines > all_lines)
        return "the tile has too few rows";
    if (lines * vectors + vectors + 3 > target->vector_registers)
        return "it needs more registers than the device has";
    int64_t panel = vectors * target->vector, panels = nninfer_ceil_div(sizes.n, panel);
    int64_t pitch = pairs + target->vector / 2;
    int64_t room = nninfer_min(target->local_bytes / 4, 128 << 10) / 4 / pitch / lines;
    plan->knobs[PAIRS_BY_LINES] = variant;
    plan->parts = parts_for(tile, variant ? nninfer_ceil_div(all_lines, lines) : panels);
    if (variant && plan->parts == 1)
        return "only a dispatch of its own is cut for other units";
    int64_t blocks = nninfer_ceil_div(all_lines, lines * (variant ? plan->parts : 1));
    gemm_plan_panels(&sizes, tile, panel, 2 * pairs, panel, plan);
    plan->knobs[PAIRS_LINES] = lines;
    plan->knobs[PAIRS_RUN_LINES] =
        lines * nninfer_ceil_div(blocks, nninfer_ceil_div(blocks, nninfer_max(room, 1)));
    plan->scratch_floats = plan->knobs[PAIRS_RUN_LINES] * pitch;

    double own_panels = (double)nninfer_ceil_div(panels, variant ? 1 : plan->parts);
    double sums = (double)(lines * vectors);
    double block = (double)pairs * (1.15 * sums + (double)vectors) + 5 * sums + 20;
    double take = (double)sizes.k * (0.5 + 20 / (double)sizes.segment);
    plan->operations = (double)blocks * (own_panels * block + (double)lines * take);
    plan->bytes = (double)plan->packed_bytes[GEMM_WEIGHT] * own_panels / (double)panels +
                  input_traffic(&sizes, tile, 1) / (double)(variant ? plan->parts : 1);
    return NULL;
}

/* The weights of a unit for two inputs become neighbours. */
static void pack_pairs(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                       void *packed) {
    enum { MAX_PANEL = 64 };
    gemm_pack(node, plan, input, packed);
    size_t panel = (size_t)plan->knobs[GEMM_PANEL];
    for (size_t at = 0; input == GEMM_WEIGHT && at < (size_t)plan->packed_bytes[input];
         at += 2 * panel) {
        char plain[2 * MAX_PANEL], *pair = (char *)packed + at;
        memcpy(plain, pair, 2 * panel);
        for (size_t i = 0; i < 2 * panel; i++)
            pair[i] = plain[i % 2 * panel + i / 2];
    }
}

static void define_pairs(const nninfer_node *node, const nninfer_stage_plan *plan,
                         nninfer_macros *macros) {
    gemm_define(node, plan, macros);
    nninfer_define_int(macros, "OFFSET", gemm_sizes_of(node).storage.offset);
}

const nninfer_stage gemm_cpu_pairs = {
    .name = "pairs",
    .source = cpu_pairs_cl,
    .knobs = {"PANEL", "DEPTH", "HALF", "BLOCK_LINES", "RUN_LINES", "BY_LINES"},
    .layout_knobs = GEMM_LAYOUT_KNOBS,
    .variants = 2 * SHAPE_COUNT,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_pairs,
    .define = define_pairs,
    .pack = pack_pairs,
};
