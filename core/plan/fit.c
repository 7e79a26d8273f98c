#include "core/plan/fit.h"

#include "core/base/error.h"
#include "core/plan/cost.h"

#include <math.h>
#include <string.h>

/* A step's best stage within a chain, for one geometry, with its input on or off the chip, and with
 * or without leave to hold weights in registers. */
struct nn_best_variant {
    const nninfer_stage *stage;
    const char *refusal;
    int variant;
    bool holds;
    double operations, bytes, waits, barriers; /* of its plan */
};

/* For each unit: whole waves, whether it holds 1, 2, 3, 4 or 6 groups at once. */
enum { LASTING_GROUPS = 12 };

enum { STORED_BYTES_PER_WAIT = 4096 };

static const char NO_ROOM[] = "its values do not fit in local memory";
static const char NO_BUFFER[] = "its weights exceed the device's largest buffer";

static int64_t local_room(const nn_request *request) {
    return request->limits.max_local_bytes - (request->chained ? NN_CHAIN_TABLE_BYTES : 0);
}

static void add_geometry(nn_region_search *search, int64_t tile_rows, int items) {
    for (size_t i = 0; i < search->geometry_count; i++)
        if (search->geometries[i].tile_rows == tile_rows && search->geometries[i].items == items)
            return;
    search->geometries[search->geometry_count++] = (nn_geometry){tile_rows, items};
}

static void list_geometries(nn_region_search *search) {
    const nn_limits *limits = &search->request->limits;
    int64_t rows = search->request->rows;
    if (search->request->chained) {
        int items = 1;
        while (items <= nninfer_min(limits->max_items, NN_CHAIN_ITEMS) / 2)
            items *= 2;
        for (int64_t tile = 1; tile <= 256 && tile < 2 * rows; tile *= 2)
            add_geometry(search, tile, items);
        return;
    }
    if (limits->target.cooperative) {
        for (int items = 1; items <= limits->max_items; items *= 2)
            for (int64_t tile = 1; tile <= 256 && tile < 2 * rows; tile *= 2)
                if (items >= limits->target.subgroup_size || 2 * items > limits->max_items)
                    add_geometry(search, tile, items);
        return;
    }
    /* Multiples of the usual register tiles, evened out so that every unit gets the same. */
    static const int64_t tiles[] = {1, 2, 4, 6, 12, 24, 48, 96, 192, 384};
    for (size_t i = 0; i < sizeof tiles / sizeof *tiles; i++) {
        int64_t groups =
            nninfer_round_up(nninfer_ceil_div(rows, tiles[i]), limits->target.compute_units);
        add_geometry(search, nninfer_min(tiles[i], rows), 1);
        add_geometry(search, nninfer_ceil_div(rows, groups), 1);
    }
}

nninfer_status nn_region_search_init(nn_region_search *search, nn_arena *arena,
                                     const nn_request *request) {
    const nn_steps *steps = request->steps;
    *search = (nn_region_search){.request = request};
    search->target = request->limits.target;
    search->target.local_bytes -= request->chained ? NN_CHAIN_TABLE_BYTES : 0;
    list_geometries(search);
    search->region.choices = NN_NEW(arena, nn_choice, steps->count);
    search->region.operands = NN_NEW(arena, nn_operand, steps->value_count);
    search->tiles = NN_NEW(arena, nninfer_tile, steps->count);
    search->operand_of = NN_NEW(arena, size_t, steps->value_count);
    search->first_read = NN_NEW(arena, size_t, steps->value_count);
    search->last_read = NN_NEW(arena, size_t, steps->value_count);
    search->blocks = NN_NEW(arena, nn_block, steps->value_count + steps->count);
    search->best_variants =
        NN_NEW(arena, struct nn_best_variant, 4 * steps->count * search->geometry_count);
    return search->region.choices && search->region.operands && search->tiles &&
                   search->operand_of && search->first_read && search->last_read &&
                   search->blocks && search->best_variants
               ? NNINFER_OK
               : NNINFER_ERROR_MEMORY;
}

static bool refuse(nn_region_search *search, const char *refusal) {
    search->refusal = refusal;
    return false;
}

static bool input_on_chip(const nn_region_search *search, const nn_step *step) {
    const nninfer_value *input = nn_step_node(step, 0)->inputs[0];
    size_t made = search->request->steps->lifetimes[nn_storage_of(input)->id].made;
    return nn_receives_inputs(search->request) ? !nn_storage_of(input)->base.data
                                               : made != NN_NONE && made >= search->region.first;
}

/* At most: a map may also take a result of its step other than the one before it. */
static int map_loads(const nn_step *step) {
    int loads = 0;
    for (size_t i = 1; i < nn_step_result_count(step); i++) {
        const nninfer_node *map = nn_step_node(step, i);
        for (size_t k = 0; k < map->input_count; k++)
            loads += map->inputs[k]->count > 1 &&
                     nn_storage_of(map->inputs[k]) != nn_step_result(step, i - 1);
    }
    return loads;
}

/* What no geometry changes. */
static nninfer_tile tile_for(const nn_region_search *search, const nn_step *step) {
    return (nninfer_tile){.target = &search->target,
                          .resident = search->request->persistent,
                          .chained = search->request->chained,
                          .map_loads = map_loads(step),
                          .input_half =
                              nn_stored_half(search->request, nn_step_node(step, 0)->inputs[0])};
}

bool nn_fit_steps(nn_region_search *search, size_t first, size_t count) {
    const nn_request *request = search->request;
    nn_region *region = &search->region;
    region->steps = &request->steps->steps[first];
    region->first = first;
    region->count = count;
    region->alone = count == 1 && nn_may_split(request, region->steps);
    region->prologue = false;
    for (size_t i = first; i < first + count; i++) {
        if (!search->tiles[i].target)
            search->tiles[i] = tile_for(search, &request->steps->steps[i]);
        search->tiles[i].input_on_chip = input_on_chip(search, &request->steps->steps[i]);
    }
    nn_find_operands(search);
    /* Two open sizes take a buffer's place. No kernel reads nearly as many as a graph may have. */
    size_t buffers = (size_t)nninfer_min((int64_t)request->steps->size_count, 40) / 2;
    for (size_t i = 0; i < region->operand_count; i++)
        buffers += region->operands[i].global + 2 * region->operands[i].state;
    return buffers <= request->limits.max_buffers ||
           refuse(search, "it has more inputs and outputs than a kernel can take");
}

bool nn_fit_like(nn_region_search *search, const nn_region *region) {
    memcpy(search->region.choices, region->choices, region->count * sizeof(nn_choice));
    return nn_fit_steps(search, region->first, region->count) &&
           (!region->prologue || nn_fit_prologue(search));
}

bool nn_next_variant(const nninfer_target *target, const nn_step *step, nn_choice *choice) {
    if (choice->stage && ++choice->variant < choice->stage->variants)
        return true;
    const nninfer_stage *const *stages = nn_step_stages(step);
    while (choice->stage && *stages++ != choice->stage)
        continue;
    while (*stages && !nn_stage_suits(*stages, target))
        stages++;
    choice->stage = *stages;
    choice->variant = 0;
    return choice->stage != NULL;
}

static bool next_allowed_variant(const nn_request *request, const nn_step *step,
                                 nn_choice *choice) {
    for (const nninfer_stage *const *stage = nn_step_stages(step); request->only_stage && *stage;
         stage++)
        if (*stage == request->only_stage) {
            bool first = !choice->stage;
            *choice = (nn_choice){.stage = *stage, .variant = request->only_variant};
            return first;
        }
    return nn_next_variant(&request->limits.target, step, choice);
}

const char *nn_fit_stage(const nn_region_search *search, const nn_step *step, nn_geometry geometry,
                         nn_choice *choice) {
    const nn_region *region = &search->region;
    if (region->prologue &&
        !(step == region->steps ? NNINFER_FIELD(choice->stage, can_be_prologue)
                                : NNINFER_FIELD(choice->stage, can_take_prologue)))
        return "it cannot share a kernel as a prologue, or with one";
    nninfer_tile tile = search->tiles[step - search->request->steps->steps];
    tile.rows = geometry.tile_rows;
    tile.tiles = nninfer_ceil_div(search->request->rows, geometry.tile_rows);
    tile.items = geometry.items;
    tile.alone = region->alone;
    if (nn_is_prologue(region, step)) {
        tile.alone = false;
        tile.prologue_lines = region->choices[1].plan.taken_lines;
        tile.prologue_width = region->choices[1].plan.taken_width;
    } else {
        tile.after_prologue = region->prologue;
    }
    if (tile.chained && choice->stage->units & NNINFER_UNIT_WARPGROUP)
        return "in a chain's function, the assembler would wait after each of its products";
    const char *refusal = nn_step_plan(step, &tile, choice);
    if (!refusal && !nn_packings_allow(search->request->packings, step->head, choice))
        return "the device holds its weights in another layout";
    return refusal;
}

static void add_stage_work(nn_work *work, const nn_step *step, const nninfer_stage_plan *plan) {
    for (size_t i = 0; i < step->map_count; i++)
        if (step->maps[i]->type->map.operations >= NN_LONG_MAP)
            work->map_registers = (int)nninfer_max(work->map_registers, plan->registers / 2);
    work->operations += plan->operations;
    work->bytes += plan->bytes;
    work->waits += plan->waits;
    work->barriers += plan->barriers + 1;
    work->registers = (int)nninfer_max(work->registers, plan->registers);
    work->held_vectors += plan->held_vectors;
}

static double weight_bytes(const nn_step *step, const nninfer_stage_plan *plan) {
    double bytes = 0;
    for (size_t k = 0; k < nn_step_result_count(step); k++) {
        const nninfer_node *node = nn_step_node(step, k);
        for (size_t i = 0; i < node->input_count; i++) {
            if (node == step->head && i < NNINFER_MAX_PACKED && plan->packed_bytes[i])
                bytes += (double)plan->packed_bytes[i];
            else if (node->inputs[i] && node->inputs[i]->data)
                bytes += (double)nn_value_bytes(node->inputs[i]);
        }
    }
    return bytes;
}

bool nn_weights_fit(const nn_limits *limits, const nninfer_node *node) {
    enum { MOST_PADDING = 256 }; /* that packing can multiply a weight by */
    const nn_step step = {.head = node};
    /* Some room is left for the constants of maps that fold into it. */
    double room = (double)limits->max_buffer_bytes * 15 / 16;
    if (weight_bytes(&step, &(nninfer_stage_plan){0}) * MOST_PADDING < room)
        return true;
    nninfer_tile tile = {
        .target = &limits->target, .rows = 1, .tiles = 2, .items = 1, .alone = true};
    while (limits->target.cooperative && tile.items <= nninfer_min(limits->max_items, 256) / 2)
        tile.items *= 2;
    for (nn_choice choice = {0}; nn_next_variant(&limits->target, &step, &choice);)
        if (!nn_step_plan(&step, &tile, &choice) && weight_bytes(&step, &choice.plan) + 128 <= room)
            return true;
    return false;
}

static double stored_by_prologue(const nn_region *region, const nn_operand *operand) {
    const nninfer_stage_plan *taker = &region->choices[1].plan;
    return (double)(taker->taken_lines * taker->taken_width) *
           (double)nninfer_type_size(nn_stored_type(operand));
}

/* Sets the region's cost. Laying out local memory is the slow part, so it comes last. */
static bool fit(nn_region_search *search, nn_geometry geometry, double cost_to_beat) {
    const nn_request *request = search->request;
    nn_region *region = &search->region;
    nn_work work = {.items = geometry.items,
                    .fused = region->count > 1 && !region->prologue,
                    .steps = region->count,
                    .chained = request->chained};
    for (size_t i = region->count; i-- > 0;) {
        const char *refusal =
            nn_fit_stage(search, &region->steps[i], geometry, &region->choices[i]);
        if (refusal)
            return refuse(search, refusal);
        add_stage_work(&work, &region->steps[i], &region->choices[i].plan);
        work.distinct_bytes += weight_bytes(&region->steps[i], &region->choices[i].plan) + 128;
    }
    if (!nn_work_has_registers(&request->limits, &work))
        return refuse(search, "it holds more than its registers can");
    if (work.distinct_bytes > (double)request->limits.max_buffer_bytes)
        return refuse(search, NO_BUFFER);
    region->tile_rows = geometry.tile_rows;
    region->items = geometry.items;
    region->parts = region->choices[region->count - 1].plan.parts;
    region->max_groups = 0;
    for (size_t i = 0; i < region->count; i++) {
        work.distinct_bytes -= region->choices[i].plan.skipped_bytes;
        if (region->choices[i].plan.holds_scratch && region->parts == 1 && !region->prologue)
            region->max_groups = LASTING_GROUPS * (int64_t)request->limits.target.compute_units;
    }
    if (request->steps->weight_bytes > (double)request->limits.cache_bytes / 2)
        work.cold_bytes = work.distinct_bytes;
    work.groups = nninfer_ceil_div(request->rows, geometry.tile_rows) * region->parts;
    for (const nn_operand *operand = region->operands;
         operand < region->operands + region->operand_count; operand++) {
        double bytes = (double)nn_operand_bytes(operand);
        if (operand->value->base.count * geometry.tile_rows > NN_MAX_ELEMENTS)
            return refuse(search, "a tile of its rows is too large to index");
        if (operand->history && operand->written && !operand->on_chip)
            continue; /* only its end is written */
        if (operand->history && operand->written)
            work.operations += 3 * bytes / sizeof(float) / request->limits.target.vector *
                               (double)geometry.tile_rows;
        if (operand->global && operand->handed_over) /* one part stores it, and so starts late */
            work.waits += stored_by_prologue(region, operand) / STORED_BYTES_PER_WAIT;
        if (operand->global)
            work.distinct_bytes += bytes * (double)request->rows;
        if (operand->global && operand->written) {
            work.bytes += bytes * (double)geometry.tile_rows / (double)region->parts;
            work.written_bytes += bytes * (double)request->rows;
        }
    }
    region->distinct_bytes = work.distinct_bytes;
    region->cost_ns = nn_work_ns(&request->limits, &work);
    if (region->cost_ns >= cost_to_beat)
        return false;
    work.local_bytes = nn_list_blocks(search);
    if (search->only_costs && work.local_bytes <= local_room(request) &&
        nn_work_ns(&request->limits, &work) <= region->cost_ns)
        return true;
    nn_lay_out(search);
    if (region->local_bytes > local_room(request))
        return refuse(search, NO_ROOM);
    work.local_bytes = region->local_bytes;
    search->work = work;
    region->cost_ns = nn_work_ns(&request->limits, &work);
    return region->cost_ns < cost_to_beat;
}

bool nn_fit_choices(nn_region_search *search, nn_geometry geometry) {
    return fit(search, geometry, INFINITY);
}

/* Judges each variant as if its step were the whole kernel, with its values on the chip. */
static struct nn_best_variant find_best_variant(const nn_region_search *search, const nn_step *step,
                                                nn_geometry geometry, bool may_hold) {
    const nn_request *request = search->request;
    const nn_value *result = nn_step_result(step, nn_step_result_count(step) - 1);
    bool read_later =
        &request->steps->steps[request->steps->lifetimes[result->id].last_read] > step;
    int64_t output = read_later ? nn_chip_bytes(request, &result->base, geometry.tile_rows) : 0;
    int64_t input =
        input_on_chip(search, step)
            ? nn_chip_bytes(request, nn_step_node(step, 0)->inputs[0], geometry.tile_rows)
            : 0;
    struct nn_best_variant best = {.refusal = NO_ROOM};
    double best_ns = INFINITY;
    for (nn_choice choice = {0}; next_allowed_variant(request, step, &choice);) {
        if (nn_fit_stage(search, step, geometry, &choice))
            continue;
        nn_work work = {.items = geometry.items,
                        .fused = true,
                        .chained = request->chained,
                        .groups = nninfer_ceil_div(request->rows, geometry.tile_rows)};
        add_stage_work(&work, step, &choice.plan);
        if ((work.held_vectors && !may_hold) || !nn_work_has_registers(&request->limits, &work))
            continue;
        work.local_bytes = choice.plan.scratch_floats * (int64_t)sizeof(float) +
                           (choice.plan.in_place ? nninfer_max(input, output)
                                                 : !choice.plan.input_registers * input +
                                                       !choice.plan.output_registers * output);
        /* A neighbour that could take its result from registers must otherwise read it again. */
        nn_work judged = work;
        judged.operations +=
            nn_tensor_cores(&request->limits.target) && !choice.plan.output_registers
                ? 4 * (double)output
                : 0;
        /* One that overflows may still do as a chain's last step, whose output is not kept. */
        double ns = nn_work_ns(&request->limits, &judged) *
                    (work.local_bytes > local_room(request) ? 1e6 * (double)work.local_bytes : 1);
        if (ns < best_ns) {
            best = (struct nn_best_variant){
                choice.stage,    NULL,       choice.variant, work.held_vectors > 0,
                work.operations, work.bytes, work.waits,     work.barriers};
            best_ns = ns;
        }
    }
    if (!best.stage)
        best.refusal =
            "one of its layers cannot share a work-group of any size that the device has";
    return best;
}

/* Leaves `holds` true only if a stage makes use of it. False if they cannot beat the cost either.
 */
static bool choose_best_variants(nn_region_search *search, size_t geometry, double cost_to_beat,
                                 bool *holds) {
    nn_region *region = &search->region;
    nn_work least = {
        .items = search->geometries[geometry].items,
        .groups = nninfer_ceil_div(search->request->rows, search->geometries[geometry].tile_rows)};
    bool may_hold = *holds;
    *holds = false;
    for (size_t i = 0; i < region->count; i++) {
        const nn_step *step = &region->steps[i];
        size_t slot = (region->first + i) * search->geometry_count + geometry;
        struct nn_best_variant *best_variant =
            &search->best_variants[2 * (2 * slot + may_hold) + input_on_chip(search, step)];
        if (!best_variant->stage && !best_variant->refusal)
            *best_variant = find_best_variant(search, step, search->geometries[geometry], may_hold);
        if (best_variant->refusal)
            return refuse(search, search->refusal ? search->refusal : best_variant->refusal);
        region->choices[i].stage = best_variant->stage;
        region->choices[i].variant = best_variant->variant;
        *holds |= best_variant->holds;
        least.operations += best_variant->operations;
        least.bytes += best_variant->bytes;
        least.waits += best_variant->waits;
        least.barriers += best_variant->barriers;
    }
    return nn_work_ns(&search->request->limits, &least) < cost_to_beat;
}

static bool tries(const nn_region_search *search, nn_geometry geometry) {
    return !search->only.items ||
           (search->only.items == geometry.items && search->only.tile_rows == geometry.tile_rows);
}

/* Returns the cost to beat from now on. */
static double fit_each_taker(nn_region_search *search, double cost_to_beat, nn_fit_visitor visit,
                             void *user) {
    nn_region *region = &search->region;
    nn_choice *taker = &region->choices[1];
    for (size_t i = 0; i < search->geometry_count; i++)
        for (*taker = (nn_choice){0};
             tries(search, search->geometries[i]) &&
             next_allowed_variant(search->request, region->steps + 1, taker);)
            if (NNINFER_FIELD(taker->stage, can_take_prologue) &&
                fit(search, search->geometries[i], cost_to_beat))
                cost_to_beat = visit(search, user);
    return cost_to_beat;
}

void nn_fit_each(nn_region_search *search, double cost_to_beat, nn_fit_visitor visit, void *user) {
    nn_region *region = &search->region;
    const char *shortage = NULL; /* which says more than whatever the last variant said */
    search->refusal = NULL;
    for (size_t i = 0; i < search->geometry_count; i++) {
        if (!tries(search, search->geometries[i]))
            continue;
        if (region->count > 1) {
            /* Stages that each have room to hold their weights may not have it together. */
            bool holds = true;
            for (int pass = 0; pass < 2 && holds; pass++) {
                holds = pass == 0;
                if (choose_best_variants(search, i, cost_to_beat, &holds) &&
                    fit(search, search->geometries[i], cost_to_beat))
                    cost_to_beat = visit(search, user);
            }
            continue;
        }
        *region->choices = (nn_choice){0};
        while (next_allowed_variant(search->request, region->steps, region->choices)) {
            if (fit(search, search->geometries[i], cost_to_beat))
                cost_to_beat = visit(search, user);
            if (search->refusal == NO_ROOM || search->refusal == NO_BUFFER)
                shortage = search->refusal;
        }
    }
    const char *refusal = shortage ? shortage : search->refusal;
    if (nn_fit_prologue(search)) {
        nn_choice *maker = region->choices;
        for (*maker = (nn_choice){0}; next_allowed_variant(search->request, region->steps, maker);)
            if (!maker->variant && NNINFER_FIELD(maker->stage, can_be_prologue))
                cost_to_beat = fit_each_taker(search, cost_to_beat, visit, user);
        nn_fit_steps(search, region->first, region->count); /* as the caller had it */
    }
    search->refusal = refusal;
}

nninfer_status nn_region_copy(nn_arena *arena, const nn_region *region, nn_region *copy) {
    *copy = *region;
    copy->choices = nn_arena_copy(arena, region->choices, region->count, sizeof(nn_choice));
    copy->operands =
        nn_arena_copy(arena, region->operands, region->operand_count, sizeof(nn_operand));
    return copy->choices && copy->operands ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}
