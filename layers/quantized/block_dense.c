/* A dense layer whose weights have 2, 4 or 8 bits, with a scale for each block of a unit's inputs.
 */
#include "layers/quantized/block_dense.h"

#include "layers/common/sizes.h"
#include "layers/quantized/decoded.cl.h"
#include "layers/quantized/packed.cl.h"

#include <inttypes.h>
#include <math.h>

enum { X, WEIGHT, SCALE, ZERO_POINT, BIAS };
enum { UNITS, BITS, BLOCK_SIZE };

typedef struct {
    int64_t m, n, k;
    int64_t bits, block, blocks;
    int64_t words; /* of 32 bits, in a unit's weights */
} block_sizes;

static block_sizes sizes_of(const nninfer_node *node) {
    block_sizes sizes = {.n = (int64_t)node->settings[UNITS].number,
                         .k = nninfer_width(node->inputs[X]),
                         .bits = (int64_t)node->settings[BITS].number,
                         .block = (int64_t)node->settings[BLOCK_SIZE].number};
    sizes.m = node->inputs[X]->count / nninfer_max(sizes.k, 1);
    sizes.blocks = nninfer_ceil_div(sizes.k, sizes.block);
    sizes.words = sizes.blocks * sizes.block * sizes.bits / 32;
    return sizes;
}

static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    block_sizes sizes = sizes_of(node);
    if (8 % sizes.bits || sizes.block % 16)
        return nninfer_fail(NNINFER_ERROR_MODEL,
                            "block_dense takes 2, 4 or 8 bits, in blocks of a multiple of 16");
    if (*type != NNINFER_FLOAT32 || shape->rank == 0 || sizes.k == 0)
        return nninfer_fail(NNINFER_ERROR_MODEL, "block_dense takes a float32 vector");
    const int64_t each[] = {[WEIGHT] = 4 * sizes.words, sizes.blocks, sizes.blocks, 1};
    for (size_t i = WEIGHT; i <= BIAS; i++) {
        const nninfer_value *given = node->inputs[i];
        nninfer_type wanted = i == WEIGHT ? NNINFER_UINT8 : NNINFER_FLOAT32;
        if (given && (given->type != wanted || given->count != sizes.n * each[i]))
            return nninfer_fail(NNINFER_ERROR_MODEL,
                                "the %s is %s %s, but each of %" PRId64 " units needs %" PRId64
                                " %s",
                                node->type->operands[i].name, nninfer_type_name(given->type),
                                nninfer_shape_text(&given->shape).text, sizes.n, each[i],
                                nninfer_type_name(wanted));
    }
    shape->dims[shape->rank - 1] = sizes.n;
    return NNINFER_OK;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs, void *output) {
    block_sizes sizes = sizes_of(node);
    const float *scales = inputs[SCALE], *zero_points = inputs[ZERO_POINT], *bias = inputs[BIAS];
    for (int64_t i = 0; i < sizes.m * sizes.n; i++) {
        int64_t unit = i % sizes.n;
        const float *x = (const float *)inputs[X] + i / sizes.n * sizes.k;
        const uint8_t *bytes = (const uint8_t *)inputs[WEIGHT] + unit * 4 * sizes.words;
        double sum = node->inputs[BIAS] ? bias[unit] : 0;
        for (int64_t k = 0, at = unit * sizes.blocks; k < sizes.k; at++) {
            double zero =
                node->inputs[ZERO_POINT] ? zero_points[at] : (float)(1 << (sizes.bits - 1));
            for (int64_t end = nninfer_min(k + sizes.block, sizes.k); k < end; k++) {
                int code =
                    bytes[k * sizes.bits >> 3] >> (k * sizes.bits & 7) & ((1 << sizes.bits) - 1);
                sum += x[k] * ((code - zero) * scales[at]);
            }
        }
        ((float *)output)[i] = (float)sum;
    }
    return NNINFER_OK;
}

/* ---- Stages. A panel has PANEL units side by side, for each word or block in turn. ---- */

enum { PANEL, BLOCK_LINES, ACROSS, STAGED };

static double plan_panels(const nninfer_node *node, int64_t panel, nninfer_stage_plan *plan) {
    block_sizes sizes = sizes_of(node);
    int64_t *bytes = plan->packed_bytes, across = 4 * nninfer_round_up(sizes.n, panel);
    plan->knobs[PANEL] = panel;
    bytes[WEIGHT] = across * sizes.words;
    bytes[SCALE] = across * sizes.blocks;
    bytes[ZERO_POINT] = node->inputs[ZERO_POINT] ? bytes[SCALE] : 0;
    return (double)(bytes[WEIGHT] + bytes[SCALE] + bytes[ZERO_POINT]);
}

static void pack(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                 void *packed) {
    block_sizes sizes = sizes_of(node);
    int64_t panel = plan->knobs[PANEL], count = input == WEIGHT ? sizes.words : sizes.blocks;
    const char *words = node->inputs[input]->data;
    memset(packed, 0, (size_t)plan->packed_bytes[input]);
    for (int64_t unit = 0; unit < sizes.n; unit++)
        for (int64_t i = 0; i < count; i++)
            memcpy((uint32_t *)packed + (unit / panel * count + i) * panel + unit % panel,
                   words + 4 * (unit * count + i), 4);
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    block_sizes sizes = sizes_of(node);
    nninfer_define_int(macros, "K", sizes.k);
    nninfer_define_int(macros, "N", sizes.n);
    nninfer_define_int(macros, "BLOCKS", sizes.blocks);
    nninfer_define_int(macros, "BLOCK_WORDS", sizes.words / sizes.blocks);
    nninfer_define_int(macros, "WORD_INPUTS", 32 / sizes.bits);
    nninfer_define_int(macros, "CODE_MASK", (1 << sizes.bits) - 1);
    nninfer_define_int(macros, "PANELS", nninfer_ceil_div(sizes.n, plan->knobs[PANEL]));
    nninfer_define_lines(macros, node->output, sizes.n);
    nninfer_define(macros, "ALL_LINES", "(ROWS * USED_LINES)");
    nninfer_define(macros, "ROW_OF(line)", "((line) / USED_LINES)");
    nninfer_define(macros, "LINE_OF(line)", "SKIP_PADDING((line) %% USED_LINES, 1)");
    /* Each of these is for vector v of a panel. */
    nninfer_define(macros, "CODES(panel, word, v)",
                   "((global const uintv *)IN(1, 0))"
                   "[((size_t)(panel) * BLOCKS * BLOCK_WORDS + (word)) * (PANEL / VECTOR) + (v)]");
    nninfer_define(macros, "OF_BLOCK(n, panel, block, v)",
                   "((global const floatv *)IN(n, 0))"
                   "[((size_t)(panel) * BLOCKS + (block)) * (PANEL / VECTOR) + (v)]");
    nninfer_define(macros, "ZERO_POINTS(panel, block, v)",
                   node->inputs[ZERO_POINT] ? "OF_BLOCK(3, panel, block, v)"
                                            : "(floatv)(CODE_MASK / 2 + 1)");
    nninfer_define(macros, "BIASES(unit)",
                   node->inputs[BIAS] ? "LOAD_VECTOR(4, 0, unit, LANES_LEFT(N, unit))" : "0");
}

static const char *plan_packed(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    block_sizes sizes = sizes_of(node);
    int64_t all_lines = tile->rows * sizes.m,
            all_vectors = nninfer_ceil_div(sizes.n, target->vector);
    bool staged = variant == 1 && !target->cooperative; /* whose one item has no other variants */
    int64_t across = staged ? 1 : (int64_t)1 << variant, sharers = tile->items / across;
    if (sharers == 0 || (across > 1 && across >= 2 * all_vectors))
        return "its panel does not suit the group";
    int64_t lines = nninfer_min(all_lines, target->cooperative ? 8 : 2);
    int64_t vectors = target->cooperative ? 1 : nninfer_min(4, all_vectors);
    plan->registers = (int)(target->vector * vectors * (2 * lines + 2) + 3 * lines);
    if (target->cooperative && plan->registers > nninfer_free_registers(target, tile->items))
        lines = 1, plan->registers = 5 * target->vector;
    double bytes = plan_panels(node, across * vectors * target->vector, plan);
    plan->knobs[BLOCK_LINES] = lines;
    plan->knobs[ACROSS] = across;
    plan->knobs[STAGED] = staged;
    plan->scratch_floats = staged        ? lines * sizes.blocks * (sizes.block + 1)
                           : sharers > 1 ? tile->items * lines * vectors * target->vector
                                         : 0;

    int64_t panels = nninfer_ceil_div(all_vectors, across * vectors);
    int64_t jobs = panels * nninfer_ceil_div(all_lines, lines);
    int64_t wanted =
        target->cooperative ? jobs : nninfer_ceil_div(target->compute_units, tile->tiles);
    plan->parts = tile->alone ? nninfer_min(jobs, wanted) : 1;
    double rounds = (double)nninfer_ceil_div(jobs, plan->parts);
    double turns = (double)nninfer_ceil_div(sizes.blocks, sharers);
    double each = (double)(vectors * (lines + 2)) * (target->cooperative ? target->vector : 0.6);
    plan->operations = rounds * tile->items *
                       (turns * (double)sizes.block * (each + 2.0 * (double)(lines * !staged)) +
                        4.0 * (double)sharers);
    plan->operations += 3.0 * (double)(staged * all_lines * sizes.k);
    plan->bytes = rounds * (bytes / (double)panels + (double)(4 * lines * sizes.k));
    plan->waits = rounds * turns * (double)nninfer_ceil_div(sizes.words / sizes.blocks, 4);
    plan->barriers = sharers > 1 ? 2 * rounds : 0;
    return NULL;
}

static const char *plan_decoded(const nninfer_node *node, const nninfer_tile *tile, int variant,
                                nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    block_sizes sizes = sizes_of(node);
    int64_t all_lines = tile->rows * sizes.m, vectors = target->vector_registers >= 32 ? 4 : 2;
    int64_t lines = nninfer_min(all_lines, 6), panel = vectors * target->vector;
    if (is_long_sum(sizes.k))
        return "its sums would be too long to be accurate";
    double bytes = plan_panels(node, panel, plan);
    plan->knobs[BLOCK_LINES] = lines;
    plan->scratch_floats = sizes.blocks * sizes.block * panel;
    int64_t panels = nninfer_ceil_div(sizes.n, panel);
    plan->parts =
        tile->alone ? nninfer_min(panels, nninfer_ceil_div(target->compute_units, tile->tiles)) : 1;
    double own = (double)nninfer_ceil_div(panels, plan->parts);
    plan->operations = own * (double)(sizes.k * vectors) *
                       (4 + (double)nninfer_round_up(all_lines, lines) * (lines > 3 ? 1.05 : 3));
    plan->bytes = own / (double)panels * bytes + (double)(4 * all_lines * sizes.k);
    return NULL;
}

static const nninfer_stage *const stages[] = {
    &(const nninfer_stage){.name = "packed",
                           .source = packed_cl,
                           .knobs = {"PANEL", "BLOCK_LINES", "ACROSS", "STAGED"},
                           .layout_knobs = 1 << PANEL,
                           .variants = 7,
                           .plan = plan_packed,
                           .define = define,
                           .pack = pack},
    &(const nninfer_stage){.name = "decoded",
                           .source = decoded_cl,
                           .knobs = {"PANEL", "BLOCK_LINES"},
                           .layout_knobs = 1 << PANEL,
                           .groups = NNINFER_GROUPS_SINGLE,
                           .plan = plan_decoded,
                           .define = define,
                           .pack = pack},
    NULL,
};

static const nninfer_value *sample(nninfer_graph *graph, const nninfer_value *x) {
    int64_t inputs = nninfer_width(x), units = inputs % 2 ? inputs % 64 + 36 : inputs;
    int64_t bits = inputs % 3 == 1 ? 4 : 8 >> inputs % 3, block = inputs % 4 == 1 ? 32 : 16;
    nninfer_shape blocks = {2, {units, nninfer_ceil_div(inputs, block)}};
    nninfer_shape bytes = {3, {units, blocks.dims[1], block * bits / 8}};
    const nninfer_value *weight =
        add_cast(graph, nninfer_add_random(graph, &bytes, 1, 0, 256), NNINFER_UINT8);
    const nninfer_value *scale = nninfer_add_random(graph, &blocks, 2, -0.1F, 0.1F);
    const nninfer_value *zero_point = nninfer_add_random(graph, &blocks, 3, 0, (float)(1 << bits));
    const nninfer_value *bias = nninfer_add_random(graph, &(nninfer_shape){1, {units}}, 4, -1, 1);
    return nninfer_add_node(graph, "block_dense",
                            NNINFER_INPUTS(x, weight, scale, inputs % 2 ? zero_point : NULL, bias),
                            NNINFER_SETTINGS({"units", (double)units}, {"bits", (double)bits},
                                             {"block_size", (double)block}));
}

enum { PACKED_WEIGHT = NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_PACKED };

const nninfer_layer_type block_dense_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "block_dense",
    .help = "A dense layer whose weights are (code - zero_point) * scale, with codes of a few bits",
    .operands =
        (const nninfer_operand[]){
            {"x", 0, "the input"},
            {"weight", PACKED_WEIGHT,
             "uint8 [units, blocks, block_size * bits / 8]: the codes, from a byte's low bits"},
            {"scale", PACKED_WEIGHT, "[units, blocks]"},
            {"zero_point", PACKED_WEIGHT | NNINFER_OPERAND_OPTIONAL,
             "float32 [units, blocks]; without it, 2^(bits - 1)"},
            {"bias", NNINFER_OPERAND_WEIGHT | NNINFER_OPERAND_OPTIONAL, "[units]"},
            {0},
        },
    .attributes =
        (const nninfer_attribute[]){
            {"units", NNINFER_ATTRIBUTE_INT, "the number of outputs", .required = true, .min = 1,
             .max = 1 << 30},
            {"bits", NNINFER_ATTRIBUTE_INT, "of a code: 2, 4 or 8", .preset = 4, .min = 2,
             .max = 8},
            {"block_size", NNINFER_ATTRIBUTE_INT, "the inputs that share a scale: a multiple of 16",
             .preset = 32, .min = 16, .max = 1 << 14},
            {0},
        },
    .infer = infer,
    .infer_sizes = other_sizes_are_fixed,
    .stages = stages,
    .reference = reference,
    .last_axis_only = true,
    .sample = sample,
    .takes_types = NNINFER_TYPE_BIT(NNINFER_UINT8),
};
