/* Which values a region keeps in local memory, and where. */
#include "core/plan/fit.h"

#include <stdlib.h>

/* Tensor cores would round it to half anyway, given enough lines to be used at all. A map, such
 * as a residual sum, then gets that too, unless the value is still exact. */
bool nn_stored_half(const nn_request *request, const nninfer_value *value) {
    enum { MIN_LINES = 8 };
    const nninfer_target *target = &request->limits.target;
    const nn_value *storage = nn_storage_of(value);
    const nn_lifetime *lifetime = &request->steps->lifetimes[storage->id];
    return storage->base.type == NNINFER_FLOAT16 ||
           (nn_tensor_cores(target) && target->precision == NNINFER_PRECISION_F16 &&
            lifetime->made != NN_NONE && lifetime->port == NN_NONE && !lifetime->needs_float &&
            lifetime->factor && (lifetime->rounded || !lifetime->mapped) &&
            request->rows * value->count >= MIN_LINES * nninfer_width(&storage->base));
}

static nn_operand *add_operand(nn_region_search *search, const nn_value *value) {
    nn_region *region = &search->region;
    size_t index = search->operand_of[value->id];
    if (index < region->operand_count && region->operands[index].value == value)
        return &region->operands[index];
    const nn_lifetime *lifetime = &search->request->steps->lifetimes[value->id];
    bool written = lifetime->made != NN_NONE && lifetime->made >= region->first;
    bool port = lifetime->port != NN_NONE;
    bool emitted = search->request->limits.target.emitted;
    search->operand_of[value->id] = region->operand_count;
    region->operands[region->operand_count] =
        (nn_operand){.value = value,
                     .global = !emitted && (!written || port ||
                                            lifetime->last_read >= region->first + region->count),
                     .written = written,
                     .port = port,
                     .state = lifetime->state != NULL,
                     .history = lifetime->state && lifetime->state->history.outer,
                     .on_chip = emitted && written && port,
                     .half = nn_stored_half(search->request, &value->base)};
    return &region->operands[region->operand_count++];
}

void nn_find_operands(nn_region_search *search) {
    nn_region *region = &search->region;
    const nn_lifetime *lifetimes = search->request->steps->lifetimes;
    region->operand_count = 0;
    for (size_t i = 0; i < region->count; i++) {
        const nn_step *step = &region->steps[i];
        for (size_t k = 0; k < step->read_count; k++) {
            nn_operand *operand = add_operand(search, step->reads[k]);
            if (!operand->on_chip)
                search->first_read[operand - region->operands] = i;
            operand->on_chip = operand->written || nn_receives_inputs(search->request);
            search->last_read[operand - region->operands] = i;
        }
        for (size_t k = 0; nn_step_output(step, k); k++) {
            const nn_value *result = nn_step_output(step, k);
            if (lifetimes[result->id].port != NN_NONE ||
                lifetimes[result->id].last_read > region->first + i)
                add_operand(search, result);
        }
    }
}

/* Rows start on a vector. An odd number of vectors keeps a GPU's rows in different banks; a CPU
 * needs only to avoid the large powers of two that share a cache set. */
static int64_t chip_stride(const nninfer_target *target, int64_t count, int64_t tile_rows,
                           bool half) {
    int64_t lanes = target->vector << half, vectors = nninfer_ceil_div(count, lanes);
    if (tile_rows > 1 && vectors % (target->cooperative ? 2 : 32) == 0)
        vectors += target->cooperative ? 1 : 2;
    return vectors * lanes;
}

static int64_t whole_vectors(const nninfer_target *target, int64_t bytes) {
    return nninfer_round_up(bytes, target->vector * (int64_t)sizeof(float));
}

int64_t nn_chip_bytes(const nn_request *request, const nninfer_value *value, int64_t tile_rows) {
    const nninfer_target *target = &request->limits.target;
    bool half = nn_stored_half(request, value);
    return whole_vectors(target,
                         chip_stride(target, value->count, tile_rows, half) * tile_rows *
                             (int64_t)nninfer_type_size(half ? NNINFER_FLOAT16 : value->type));
}

/* Whether a step reads `value` as its stage's input 0, and in no other way. */
static bool reads_once(const nn_step *step, const nn_value *value) {
    size_t reads = 0;
    for (size_t i = 0; i < step->read_count; i++)
        reads += step->reads[i] == value;
    return reads == 1 && step->head && nn_storage_of(step->head->inputs[0]) == value;
}

/* A part has only its own lines, and sees nothing that the others store. */
bool nn_fit_prologue(nn_region_search *search) {
    const nn_request *request = search->request;
    nn_region *region = &search->region;
    const nn_step *maker = region->steps;
    if (region->count != 2 || !request->limits.target.cooperative || nn_receives_inputs(request) ||
        !nn_may_split(request, maker) || nn_step_is_empty(maker))
        return false;
    const nn_value *result = nn_step_result(maker, nn_step_result_count(maker) - 1);
    if (!reads_once(maker + 1, result) || result->base.type != NNINFER_FLOAT32)
        return false;
    for (size_t i = 0; i < region->operand_count; i++)
        if (region->operands[i].on_chip && region->operands[i].value != result)
            return false;
    region->operands[search->operand_of[result->id]].handed_over = true;
    return region->prologue = region->alone = true;
}

static bool can_stay_in_registers(const nn_region *region, const nn_operand *operand, size_t made,
                                  size_t last) {
    const nn_step *maker = &region->steps[made];
    int64_t layout = region->choices[made].plan.output_registers;
    return layout && last == made + 1 && region->choices[last].plan.input_registers == layout &&
           operand->value == nn_step_result(maker, nn_step_result_count(maker) - 1) &&
           reads_once(&region->steps[last], operand->value);
}

/* Step i reads in half-step 2i and stores in 2i + 1. */
static size_t collect_blocks(nn_region_search *search) {
    nn_region *region = &search->region;
    const nninfer_target *target = &search->request->limits.target;
    size_t count = 0;
    for (size_t i = 0; i < region->operand_count; i++) {
        nn_operand *operand = &region->operands[i];
        if (!operand->on_chip || operand->handed_over)
            continue;
        const nninfer_value *value = &operand->value->base;
        size_t made = search->request->steps->lifetimes[operand->value->id].made - region->first;
        /* An emitted function copies its outputs from the chip, after its last step. */
        bool leaves = target->emitted && operand->port && operand->written;
        size_t last = leaves ? region->count - 1 : search->last_read[i];
        operand->in_registers =
            operand->written && !leaves && can_stay_in_registers(region, operand, made, last);
        if (operand->in_registers) {
            operand->transposed = false;
            continue;
        }
        const nninfer_stage_plan *reader = &region->choices[last].plan;
        bool once = !leaves && reads_once(&region->steps[last], operand->value);
        bool early = once && reader->in_place;
        /* Only floats share memory, since a compiler may assume that types do not alias.
         * Those stored as half are parted from the others by a barrier. */
        bool floats = value->type == NNINFER_FLOAT32;
        operand->transposed = floats && !operand->half && operand->written && once &&
                              reader->prefers_transposed && search->first_read[i] == last;
        int64_t runs = operand->transposed ? value->count : region->tile_rows;
        operand->stride = chip_stride(
            target, operand->transposed ? region->tile_rows : value->count, runs, operand->half);
        search->blocks[count++] = (nn_block){
            whole_vectors(target, runs * operand->stride *
                                      (int64_t)nninfer_type_size(nn_stored_type(operand))),
            &operand->offset, floats && operand->written ? 2 * made + 1 : 0,
            floats ? 2 * last + !early : SIZE_MAX};
    }
    for (size_t i = 0; i < region->count; i++) {
        nn_choice *choice = &region->choices[i];
        choice->scratch_offset = 0;
        if (choice->plan.scratch_floats)
            search->blocks[count++] = (nn_block){
                whole_vectors(target, choice->plan.scratch_floats * (int64_t)sizeof(float)),
                &choice->scratch_offset, choice->plan.holds_scratch || region->prologue ? 0 : 2 * i,
                choice->plan.holds_scratch ? SIZE_MAX : 2 * i + !choice->plan.in_place};
    }
    return count;
}

static int larger_first(const void *first, const void *second) {
    const nn_block *a = first, *b = second;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

static int64_t lowest_gap(const nn_block *placed, size_t count, const nn_block *block) {
    int64_t offset = 0;
    for (bool moved = true; moved;) {
        moved = false;
        for (const nn_block *other = placed; other < placed + count; other++) {
            int64_t end = *other->offset + other->bytes;
            if (other->from <= block->to && block->from <= other->to && offset < end &&
                *other->offset < offset + block->bytes) {
                offset = end;
                moved = true;
            }
        }
    }
    return offset;
}

int64_t nn_list_blocks(nn_region_search *search) {
    int64_t bytes = 0;
    search->block_count = collect_blocks(search);
    for (size_t i = 0; i < search->block_count; i++)
        bytes += search->blocks[i].bytes;
    return bytes;
}

void nn_lay_out(nn_region_search *search) {
    size_t count = search->block_count;
    int64_t top = 0;
    qsort(search->blocks, count, sizeof(nn_block), larger_first);
    for (size_t i = 0; i < count; i++) {
        nn_block *block = &search->blocks[i];
        *block->offset = lowest_gap(search->blocks, i, block);
        top = nninfer_max(top, *block->offset + block->bytes);
    }
    search->region.local_bytes = top;
}
