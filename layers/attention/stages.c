/* Planning attention. A job is one block of queries of one head. It meets the keys a chunk at a
 * time, and rescales its sums whenever a larger score comes, so no score leaves the chip. */
#include "layers/attention/attention.h"

#include "kernels/math.cl.h"
#include "layers/attention/cpu_attention.cl.h"
#include "layers/attention/cpu_few_queries.cl.h"
#include "layers/attention/gpu_attention.cl.h"
#include "layers/attention/gpu_one_query.cl.h"
#include "layers/attention/gpu_tensor_attention.cl.h"
#include "layers/common/costs.h"

#include <inttypes.h>

enum { BLOCK, CHUNK, TEAM, SHARERS, SHARED = SHARERS };

/* ---- Macros ---- */

static void define_part(nninfer_macros *macros, const char *name, size_t input, int64_t positions,
                        int64_t column, int64_t sharers, int64_t size) {
    nninfer_define(macros, name,
                   "%zu, row, (stack * %" PRId64 " + (position)) * IN%zu_WIDTH + %" PRId64
                   " + head / %" PRId64 " * %" PRId64,
                   input, positions, input, column, sharers, size);
}

/* One element of the mask or bias, as a float. `absent` stands for one that is not given. */
static void define_broadcast(nninfer_macros *macros, const nninfer_node *node, size_t input,
                             const char *name, const char *start, const char *absent) {
    nninfer_shape stack = attention_sizes_of(node).scores;
    int64_t strides[NNINFER_MAX_RANK];
    if (!node->inputs[input]) {
        nninfer_define(macros, name, "%s", absent);
        return;
    }
    nninfer_broadcast_strides(&node->inputs[input]->shape, &stack, strides);
    stack.rank -= 2;
    nninfer_define_offset(macros, start, &stack, strides);
    nninfer_define(macros, name,
                   "(float)IN(%zu, row)[%s(stack * HEADS + head) + (query) * %" PRId64
                   " + (key) * %" PRId64 "]",
                   input, start, strides[stack.rank], strides[stack.rank + 1]);
}

static void define(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros) {
    attention_sizes sizes = attention_sizes_of(node);
    size_t key = attention_source(node, KEY), value = attention_source(node, VALUE);
    int positions = node->output->shape.rank - 2;
    int64_t sharers = sizes.heads / sizes.kv_heads;
    nninfer_define_int(macros, "STACKS", sizes.stacks);
    nninfer_define_int(macros, "LONG_SUMS", is_long_sum(sizes.keys));
    nninfer_define_int(macros, "HEADS", sizes.heads);
    nninfer_define_int(macros, "HEAD_SIZE", sizes.head_size);
    nninfer_define_int(macros, "VALUE_SIZE", sizes.value_size);
    nninfer_define_int(macros, "ALL_QUERIES", sizes.queries);
    nninfer_define_size(macros, "QUERIES", node->inputs[QUERY], positions);
    nninfer_define_size(macros, "KEYS", node->inputs[key], positions);
    nninfer_define(macros, "SCALE", node->settings[SCALE].number != 0 ? "ATTR_SCALE" : "%.8ef",
                   sizes.scale);
    nninfer_define(macros, "WHOLE_VECTORS", "(%" PRId64 " %% VECTOR == 0)",
                   sizes.head_size | sizes.value_size | sizes.columns[QUERY] | sizes.columns[KEY] |
                       sizes.columns[VALUE]);
    define_part(macros, "QUERY(position)", QUERY, sizes.queries, sizes.columns[QUERY], 1,
                sizes.head_size);
    define_part(macros, "KEY(position)", key, sizes.keys, sizes.columns[KEY], sharers,
                sizes.head_size);
    define_part(macros, "VALUE(position)", value, sizes.keys, sizes.columns[VALUE], sharers,
                sizes.value_size);
    define_broadcast(macros, node, MASK, "MASK(query, key)", "MASK_START", "1.0f");
    define_broadcast(macros, node, BIAS, "BIAS(query, key)", "BIAS_START", "0.0f");
    nninfer_define(macros, "CAP(score)",
                   node->settings[SOFTCAP].number > 0
                       ? "(ATTR_SOFTCAP * nn_tanh((score) / ATTR_SOFTCAP))"
                       : "(score)");
    nninfer_define(
        macros, "SCORE(product, query, key)",
        "((MASK(query, key) != 0.0f ? (CAP((floatv)((product) * SCALE))).s0 : ATTR_FILL)%s)",
        node->inputs[BIAS] ? " + BIAS(query, key)" : "");
    /* Under the guard, a NaN among the weights reaches the total but not the sums. */
    static const char *const factors[] = {[EMPTY_ZERO] = "(total) == 0.0f ? 0.0f : 1.0f / (total)",
                                          [EMPTY_NAN] = "(total) == 0.0f ? NAN : 1.0f / (total)",
                                          [EMPTY_GUARDED] =
                                              "(total) > 0.0f ? 1.0f / (total) : 0.0f"};
    int empty = (int)node->settings[EMPTY].number;
    nninfer_define(macros, "FACTOR(total)", "(%s)", factors[empty]);
    nninfer_define(macros, "GUARD(weight)",
                   empty == EMPTY_GUARDED ? "((weight) > 0.0f ? (weight) : 0.0f)" : "(weight)");
}

/* ---- Plans ---- */

/* Sets the parts and the traffic, and returns the jobs that one group does. */
static double share_jobs(const attention_sizes *sizes, const nninfer_tile *tile, int64_t groups,
                         nninfer_stage_plan *plan) {
    int64_t jobs = tile->rows * sizes->stacks * sizes->heads *
                   nninfer_ceil_div(sizes->queries, plan->knobs[BLOCK]);
    plan->parts = tile->alone ? nninfer_min(jobs, nninfer_ceil_div(groups, tile->tiles)) : 1;
    plan->products = (double)(sizes->stacks * sizes->heads * sizes->queries) *
                     (double)(sizes->keys * (sizes->head_size + sizes->value_size));
    double own = (double)nninfer_ceil_div(jobs, plan->parts);
    if (!tile->input_on_chip)
        plan->bytes =
            own * (double)(sizes->keys * (sizes->head_size + sizes->value_size)) * sizeof(float);
    return own;
}

static const char *plan_cpu(const nninfer_node *node, const nninfer_tile *tile, int variant,
                            nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    attention_sizes sizes = attention_sizes_of(node);
    int64_t vectors = variant + 1, team = target->vector_registers / 2 / vectors;
    int64_t chunk = nninfer_round_up(nninfer_min(sizes.keys, 128), team);
    int64_t features = sizes.head_size + nninfer_round_up(sizes.value_size, team);
    plan->knobs[BLOCK] = vectors * target->vector;
    plan->knobs[CHUNK] = chunk;
    plan->knobs[TEAM] = team;
    plan->scratch_floats = (features + chunk) * plan->knobs[BLOCK];
    double per_key = (double)features * ((double)vectors + 0.3) + 20 * (double)vectors;
    plan->operations = share_jobs(&sizes, tile, 4 * (int64_t)target->compute_units, plan) *
                       ((double)sizes.keys * per_key + 2 * (double)(features * plan->knobs[BLOCK]));
    return NULL;
}

const nninfer_stage attention_cpu = {
    .name = "query_lanes",
    .source = cpu_attention_cl,
    .library = math_cl,
    .knobs = {"BLOCK", "CHUNK", "STRIP"},
    .variants = 2,
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_cpu,
    .define = define,
};

static const char *plan_few_queries(const nninfer_node *node, const nninfer_tile *tile, int variant,
                                    nninfer_stage_plan *plan) {
    attention_sizes sizes = attention_sizes_of(node);
    int64_t vector = tile->target->vector;
    if (sizes.head_size % vector || sizes.value_size % vector)
        return "its heads are not whole vectors";
    plan->knobs[BLOCK] = 1;
    plan->knobs[CHUNK] = nninfer_round_up(nninfer_min(sizes.keys, 128), vector);
    double per_key = 1.5 * (double)(sizes.head_size + sizes.value_size) / (double)vector + 10;
    plan->operations = share_jobs(&sizes, tile, tile->target->compute_units, plan) *
                       ((double)sizes.keys * per_key + 150);
    return NULL;
}

const nninfer_stage attention_few_queries = {
    .name = "key_lanes",
    .source = cpu_few_queries_cl,
    .library = math_cl,
    .knobs = {"BLOCK", "CHUNK"},
    .groups = NNINFER_GROUPS_SINGLE,
    .plan = plan_few_queries,
    .define = define,
};

static const char *plan_gpu(const nninfer_node *node, const nninfer_tile *tile, int variant,
                            nninfer_stage_plan *plan) {
    /* An item's queries, and its vectors of scores for each. */
    static const int64_t shapes[][2] = {{1, 1}, {1, 2}, {1, 4}, {2, 1}, {2, 2}, {4, 1}, {4, 2}};
    attention_sizes sizes = attention_sizes_of(node);
    int64_t queries = shapes[variant % 7][0], keys = 4 * shapes[variant % 7][1];
    int64_t team = sizes.head_size + sizes.value_size > MAX_HEAD_SIZE / 2 ? 2 : 8;
    team = nninfer_min(tile->items,
                       variant ? 8 << variant / 7 : team); /* the first variant fits any head */
    int64_t block = tile->items / team * queries, chunk = team * keys;
    int64_t head = nninfer_round_up(sizes.head_size, 4),
            value = nninfer_round_up(sizes.value_size, 4);
    int64_t sums = nninfer_round_up(value, 4 * team) / team;
    plan->knobs[BLOCK] = block;
    plan->knobs[CHUNK] = chunk;
    plan->knobs[TEAM] = team;
    plan->scratch_floats =
        (block + chunk) * (head + 4) + chunk * value + block * (chunk + 4 + team);
    plan->registers = (int)(queries * (keys + sums + 6) + 16);

    double jobs = share_jobs(&sizes, tile, 32 * (int64_t)tile->target->compute_units, plan);
    double chunks = jobs * (double)nninfer_ceil_div(sizes.keys, chunk);
    int64_t scoring = head * (queries * keys + queries + keys) + queries * (25 * keys + 2 * team);
    int64_t summing = chunk * (queries * sums + sums + queries);
    plan->operations =
        chunks * (double)(tile->items * (scoring + summing) + 3 * chunk * (head + value));
    plan->barriers = 4 * chunks + 2 * jobs;
    plan->waits = tile->input_on_chip ? 0 : 2 * chunks + jobs;
    scale_costs(tile, (cost_factors){1.3, 2, 1, 2}, plan);
    return NULL;
}

const nninfer_stage attention_gpu = {
    .name = "key_teams",
    .source = gpu_attention_cl,
    .library = math_cl,
    .knobs = {"BLOCK", "CHUNK", "TEAM"},
    .variants = 7 * 3,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_gpu,
    .define = define,
};

/* Whether every head starts at a multiple of `lanes`. */
static bool is_aligned(const nninfer_node *node, const attention_sizes *sizes, int64_t lanes) {
    int64_t all = sizes->head_size | sizes->value_size;
    for (size_t part = QUERY; part <= VALUE; part++)
        all |= sizes->columns[part] | nninfer_width(node->inputs[attention_source(node, part)]);
    return all % lanes == 0;
}

/* An item asks for 8, 16 or 32 vectors at once. */
static const char *plan_one_query(const nninfer_node *node, const nninfer_tile *tile, int variant,
                                  nninfer_stage_plan *plan) {
    attention_sizes sizes = attention_sizes_of(node);
    int64_t sharers = sizes.head_size % 16 ? 1 : 4, team = 1, vectors = sizes.head_size / 4;
    while (4 * team < sizes.value_size)
        team *= 2;
    if (!is_aligned(node, &sizes, 4) || nninfer_max(team, sharers) > tile->items)
        return "its heads are not whole vectors, one for each item";
    int64_t chunk = tile->items / nninfer_min(sharers, team), widest = nninfer_max(vectors, team);
    while (chunk < sizes.keys && 2 * chunk * widest <= (int64_t)tile->items * (8 << variant))
        chunk *= 2;
    int64_t loads = chunk * widest / tile->items;
    plan->knobs[BLOCK] = 1;
    plan->knobs[CHUNK] = chunk;
    plan->knobs[TEAM] = team;
    plan->knobs[SHARERS] = sharers;
    plan->scratch_floats =
        4 * (int64_t)tile->items + chunk * (sharers + 2) + 2 * (int64_t)tile->items / team;
    plan->registers = (int)(4 * (loads + vectors / sharers) + 16);
    if (plan->registers > nninfer_free_registers(tile->target, tile->items))
        return "it needs more registers than the device has";
    double jobs = share_jobs(&sizes, tile, 32 * (int64_t)tile->target->compute_units, plan);
    double chunks = jobs * (double)nninfer_ceil_div(sizes.keys, chunk);
    plan->operations = tile->items * (chunks * (double)(20 * loads + 100) + jobs * 100);
    plan->barriers = 3 * chunks + 2 * jobs;
    plan->waits = tile->input_on_chip ? 0 : 2 * chunks;
    scale_costs(tile, (cost_factors){1, 1, 1, 1}, plan);
    return NULL;
}

const nninfer_stage attention_gpu_query = {
    .name = "one_query",
    .source = gpu_one_query_cl,
    .library = math_cl,
    .knobs = {"BLOCK", "CHUNK", "TEAM", "SHARERS"},
    .variants = 3,
    .groups = NNINFER_GROUPS_COOPERATIVE,
    .plan = plan_one_query,
    .define = define,
};

static const char *plan_tensor(const nninfer_node *node, const nninfer_tile *tile, int variant,
                               nninfer_stage_plan *plan) {
    attention_sizes sizes = attention_sizes_of(node);
    bool shared = variant / 6 == 4;
    int64_t tiles = 1 + variant % 2, chunk = 16 << variant / 2 % 3, team = 1 << variant / 6 % 4;
    int64_t warps = tile->items / 32, features = sizes.head_size + sizes.value_size;
    if (tile->target->precision != NNINFER_PRECISION_F16 || !is_aligned(node, &sizes, 8) ||
        (sizes.head_size | sizes.value_size) % 32)
        return "it is for f16, and heads that are multiples of 32";
    if (team > warps || team * chunk >= 2 * nninfer_max(sizes.keys, 16))
        return "its warps would have no keys";
    if (shared && (!tile->alone || tile->input_on_chip || warps < 2))
        return "it needs a dispatch of its own, and warps to share with";
    plan->knobs[BLOCK] = 16 * tiles;
    plan->knobs[CHUNK] = chunk;
    plan->knobs[TEAM] = team;
    plan->knobs[SHARED] = shared;
    plan->scratch_floats =
        nninfer_max(warps * 16 * tiles * (sizes.value_size + 4), shared * chunk * (features + 40));
    plan->registers = (int)(tiles * (sizes.head_size / 4 + sizes.value_size / 2 + chunk / 2 + 6) +
                            chunk * features /
                                (shared             ? 160
                                 : tile->input_half ? 64
                                                    : 48) +
                            12);
    if (plan->registers > nninfer_free_registers(tile->target, tile->items))
        return "it needs more registers than the device has";
    share_jobs(&sizes, tile, 1, plan);
    int64_t jobs =
        tile->rows * sizes.stacks * sizes.heads *
        nninfer_round_up(nninfer_ceil_div(sizes.queries, 16 * tiles), shared ? warps : 1);
    int64_t rounds = nninfer_ceil_div(jobs, warps / team);
    plan->parts = tile->alone ? rounds : 1;
    double own = tile->alone ? 1 : (double)rounds,
           turns = own * (double)nninfer_ceil_div(sizes.keys, team * chunk);
    int64_t each = tiles * (chunk * (5 + features / 32) + sizes.value_size / 2 + 30) +
                   chunk * features / (shared ? 64 : 16);
    plan->operations =
        tile->items * (turns * (double)each + own * (double)(100 + tiles * sizes.value_size * 2));
    plan->bytes = tile->input_on_chip
                      ? 0
                      : turns * (double)(team * chunk * features) * (tile->input_half ? 2 : 4);
    plan->waits = tile->input_on_chip ? 0 : (shared ? 1 + turns / 2 : turns) + own;
    plan->barriers = 2 * own + shared * turns;
    scale_costs(tile, (cost_factors){1, 1, 1, 1}, plan);
    return NULL;
}

const nninfer_stage attention_tensor = {
    .name = "tensor_attention",
    .source = gpu_tensor_attention_cl,
    .library = math_cl,
    .knobs = {"BLOCK", "CHUNK", "TEAM", "SHARED"},
    .variants = 2 * 3 * 5,
    .plan = plan_tensor,
    .define = define,
    .units = NNINFER_UNIT_MATRIX,
};
