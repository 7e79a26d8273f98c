/* What follows from a plan's regions: its cost, its kind, and buffers shared by lifetime. */
#include "core/base/error.h"
#include "core/plan/plan.h"

#include <math.h>

bool nn_may_chain(const nn_request *request, size_t first) {
    if (first == 0 || !nn_request_chains(request))
        return false;
    const nn_step *next = &request->steps->steps[first];
    bool layered = request->strategy ? request->strategy == NNINFER_STRATEGY_LAYERED
                                     : next[-1].strategy == NNINFER_STRATEGY_LAYERED ||
                                           next->strategy == NNINFER_STRATEGY_LAYERED;
    return !layered && !nn_step_ends_region(next - 1);
}

bool nn_must_follow(const nn_request *request, size_t phase, size_t first, size_t end) {
    const nn_steps *steps = request->steps;
    if (!request->chained || !nn_may_chain(request, first))
        return true;
    for (const nn_step *step = steps->steps + first; step < steps->steps + end; step++)
        for (size_t i = 0; i < step->read_count; i++) {
            size_t made = steps->lifetimes[step->reads[i]->id].made;
            if (made >= phase && made < first)
                return true;
        }
    return false;
}

double nn_start_ns(const nn_request *request, size_t first, bool follows, double region_ns) {
    const nn_limits *limits = &request->limits;
    if (!follows)
        return 0;
    if (nn_may_chain(request, first))
        return limits->chain_ns;
    if (first == 0)
        return limits->first_dispatch_ns;
    /* The host enqueues while a GPU works, so a long dispatch costs only a chain's wait. */
    return limits->target.cooperative && limits->chain_ns > 0
               ? fmax(limits->chain_ns, limits->next_dispatch_ns - region_ns)
               : limits->next_dispatch_ns;
}

size_t nn_plan_row_bytes(const nn_plan *plan, size_t from, size_t to) {
    size_t bytes = 0;
    for (size_t i = from; i < to; i++)
        bytes += plan->row_bytes[i];
    return bytes;
}

size_t nn_plan_visible_bytes_before(const nn_plan *plan, size_t end) {
    size_t bytes = 0;
    for (size_t i = 0; i < end; i++)
        bytes += nn_port_state(plan->request.steps, i) ? 0 : plan->row_bytes[i];
    return bytes;
}

static nn_plan_kind kind_of(const nn_plan *plan) {
    if (plan->region_count == 1 && plan->regions->parts == 1 &&
        plan->request.strategy != NNINFER_STRATEGY_LAYERED)
        return NN_FUSED;
    for (const nn_region *region = plan->regions; region < plan->regions + plan->region_count;
         region++)
        for (size_t i = 1; i < region->count; i++)
            if (region->steps[i].layer != region->steps->layer)
                return NN_MIXED;
    return NN_LAYERED;
}

/* Of the buffers that are free by step `first`: the smallest that is enough, else the largest. */
static size_t free_buffer(const nn_plan *plan, const size_t *busy_until, size_t first,
                          size_t bytes) {
    size_t best = NN_NONE;
    for (size_t i = plan->request.steps->port_count; i < plan->buffer_count; i++) {
        if (busy_until[i] >= first)
            continue;
        size_t size = plan->row_bytes[i];
        if (best == NN_NONE ||
            (plan->row_bytes[best] < bytes ? size > plan->row_bytes[best]
                                           : size >= bytes && size < plan->row_bytes[best]))
            best = i;
    }
    return best;
}

static void assign_buffers(nn_plan *plan, const nn_region *region, size_t phase,
                           size_t *busy_until) {
    for (size_t i = 0; i < region->operand_count; i++) {
        const nn_operand *operand = &region->operands[i];
        if (!operand->global || !operand->written || operand->port)
            continue;
        size_t bytes = nn_operand_bytes(operand);
        const nn_lifetime *lifetime = &plan->request.steps->lifetimes[operand->value->id];
        size_t buffer =
            lifetime->own_buffer ? NN_NONE : free_buffer(plan, busy_until, phase, bytes);
        if (buffer == NN_NONE)
            buffer = plan->buffer_count++;
        if (plan->row_bytes[buffer] < bytes)
            plan->row_bytes[buffer] = bytes;
        busy_until[buffer] = lifetime->own_buffer ? SIZE_MAX : lifetime->last_read;
        plan->buffer_of[operand->value->id] = buffer;
    }
}

nninfer_status nn_plan_complete(nn_arena *arena, nn_plan *plan) {
    const nn_steps *steps = plan->request.steps;
    size_t *busy_until = NN_NEW(arena, size_t, steps->value_count);
    plan->buffer_of = NN_NEW(arena, size_t, steps->value_count);
    plan->row_bytes = NN_NEW(arena, size_t, steps->value_count);
    if (!busy_until || !plan->buffer_of || !plan->row_bytes)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < steps->port_count; i++) {
        plan->buffer_of[steps->ports[i]->id] = i;
        plan->row_bytes[i] = nn_value_bytes(&steps->ports[i]->base);
    }
    plan->buffer_count = steps->port_count;
    plan->cost_ns = 0;
    size_t phase = 0;
    for (nn_region *region = plan->regions; region < plan->regions + plan->region_count; region++) {
        region->follows =
            nn_must_follow(&plan->request, phase, region->first, region->first + region->count);
        phase = region->follows ? region->first : phase;
        assign_buffers(plan, region, phase, busy_until);
        plan->cost_ns += (region->cost_ns + nn_start_ns(&plan->request, region->first,
                                                        region->follows, region->cost_ns)) *
                         (region->steps->repeats ? region->steps->repeats : 1);
    }
    plan->kind = kind_of(plan);
    return NNINFER_OK;
}
