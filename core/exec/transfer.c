/* The three ways in which a slice of host data reaches the device and comes back. */
#include "core/base/error.h"
#include "core/exec/runner.h"
#include "core/os/clock.h"

#include <string.h>

/* Up to this much data a copy is cheaper than any further OpenCL command. */
static const size_t MAX_MAPPED_BYTES = 128 << 10;
static const size_t MAX_REREAD_BYTES = 32 << 10;
/* Small enough for copying to overlap computing, and large enough to fill a GPU. */
static const size_t STAGED_SLICE_BYTES = 16 << 20;

/* A GPU's results show in mapped memory microseconds before its driver says so. So the outputs are
 * filled with one NaN, and are complete once none of it is left. Should a result be that very NaN,
 * or the work be slow, the time runs out and the driver is asked after all. */
enum { MAX_POLLED_BYTES = 16 << 10, MAX_POLL_NS = 500000 };

static const nn_steps *steps_of(const nn_lane *lane) { return lane->compiled->plan.request.steps; }

static size_t slice_bytes(const nn_lane *lane, size_t port) {
    return lane->rows * lane->compiled->plan.row_bytes[port];
}

static char *slice_start(const nn_lane *lane, const nn_call *call, size_t port) {
    return (char *)call->ports[port] + lane->first_row * lane->compiled->plan.row_bytes[port];
}

static void copy_padded_slice(const nn_lane *lane, const nn_call *call, size_t port, bool output) {
    void *host = lane->hosts[port].memory;
    const nninfer_port *exact = &call->sizing->ports[port];
    nn_corner corner = nn_sizing_corner(call->sizing, port, lane->rows);
    char *start = (char *)call->ports[port] +
                  lane->first_row * exact->elements * nninfer_type_size(exact->type);
    if (output)
        nn_corner_crop(&corner, host, start);
    else
        nn_corner_pad(&corner, start, host);
}

/* Copies the slice of a port between the caller's memory and the lane's. */
static inline void copy_slice(const nn_lane *lane, const nn_call *call, size_t port, bool output) {
    void *host = lane->hosts[port].memory;
    if (call->sizing)
        copy_padded_slice(lane, call, port, output);
    else if (output)
        memcpy(slice_start(lane, call, port), host, slice_bytes(lane, port));
    else
        memcpy(host, slice_start(lane, call, port), slice_bytes(lane, port));
}

/* A GPU does not cache host memory: every part of a tile fetches its inputs over the bus again. */
static bool rereads_inputs(const nn_plan *plan) {
    size_t reread = 0;
    for (const nn_region *region = plan->regions; region < plan->regions + plan->region_count;
         region++)
        for (const nn_place *place = region->places; place < region->places + region->place_count;
             place++)
            if (place->port && !place->written)
                reread += (size_t)(region->parts - 1) * nn_value_bytes(&place->value->base);
    return plan->request.limits.transfer_bytes_per_ns > 0 &&
           reread * (size_t)plan->request.rows > MAX_REREAD_BYTES;
}

size_t nn_inline_words(const nn_plan *plan) {
    const nn_region *first = plan->regions;
    size_t rows = (size_t)plan->request.rows, words = rows * plan->row_bytes[0] / sizeof(uint32_t);
    bool reads_it = false;
    for (size_t i = 0; i < first->place_count; i++)
        reads_it |= first->places[i].port && !first->places[i].written;
    return plan->request.limits.target.cooperative && plan->request.steps->input_count == 1 &&
                   reads_it && plan->row_bytes[0] % sizeof(uint32_t) == 0 &&
                   words <= NN_MAX_INLINE_WORDS && nn_region_groups(first, rows) == 1 &&
                   first->place_count < NN_MAX_ARGUMENTS / 2
               ? words
               : 0;
}

static bool takes_inline_input(const nn_compiled *compiled) {
    return compiled->dispatches->kernel.signature.kinds & NN_ARG_INLINE_INPUT;
}

static nninfer_status send_input(nn_lane *lane, nn_queue *queue, size_t port) {
    const void *host = lane->hosts[port].memory;
    return takes_inline_input(lane->compiled)
               ? nn_lane_set_inline_input(lane, host, slice_bytes(lane, port))
               : nn_buffer_write(queue, lane->buffers[port], slice_bytes(lane, port), host);
}

void nn_choose_transfer(const nn_engine *engine, nn_compiled *compiled) {
    const nn_plan *plan = &compiled->plan;
    size_t bytes =
        (size_t)plan->request.rows * nn_plan_row_bytes(plan, 0, plan->request.steps->port_count);
    bool may_share = !engine->overrides.guard && !engine->overrides.staged;
    if (may_share && bytes <= MAX_MAPPED_BYTES && nn_mapping_works(compiled->context)) {
        compiled->input_transfer =
            takes_inline_input(compiled) || rereads_inputs(plan) ? NN_STAGED : NN_MAPPED;
        compiled->output_transfer = NN_MAPPED;
    } else if (may_share && compiled->context->device->info.shares_host_memory &&
               !engine->model->graph.padded) {
        compiled->input_transfer = compiled->output_transfer = NN_IN_PLACE;
        (void)nn_mapping_works(compiled->context); /* for nn_shares_address */
    } else {
        compiled->input_transfer = compiled->output_transfer = NN_STAGED;
        int64_t slices = nninfer_ceil_div((int64_t)bytes, (int64_t)STAGED_SLICE_BYTES);
        compiled->host_rows = (size_t)nninfer_ceil_div(plan->request.rows, slices);
    }
}

bool nn_transfer_can_poll(const nn_compiled *compiled) {
    const nn_plan *plan = &compiled->plan;
    const nn_steps *steps = plan->request.steps;
    bool can =
        compiled->output_transfer == NN_MAPPED && compiled->context->sharing.polls &&
        !compiled->faults && plan->cost_ns < MAX_POLL_NS &&
        compiled->host_rows * nn_plan_row_bytes(plan, steps->input_count, steps->port_count) <=
            MAX_POLLED_BYTES;
    for (size_t i = steps->input_count; i < steps->port_count; i++)
        can &= steps->ports[i]->base.type == NNINFER_FLOAT32;
    return can;
}

static bool poll_outputs(const nn_lane *lane, uint64_t deadline) {
    for (size_t port = steps_of(lane)->input_count; port < steps_of(lane)->port_count; port++)
        if (!nn_await_written(lane->hosts[port].memory, slice_bytes(lane, port), deadline))
            return false;
    return true;
}

/* Whether the kernels can use a slice where it lies. Inputs may overlap, but OpenCL leaves buffers
 * over the same memory undefined, so the later one gets a copy. */
static bool may_wrap(const nn_lane *lane, const nn_call *call, size_t port) {
    uintptr_t start = (uintptr_t)slice_start(lane, call, port);
    for (size_t other = 0; other < port && port < steps_of(lane)->input_count; other++) {
        uintptr_t others = (uintptr_t)slice_start(lane, call, other);
        if (start < others + slice_bytes(lane, other) && others < start + slice_bytes(lane, port))
            return false;
    }
    return start % nn_lane_alignment(lane, port) == 0;
}

nninfer_status nn_transfer_begin(nn_lane *lane, nn_queue *queue, const nn_call *call, bool poll) {
    for (size_t port = 0; port < steps_of(lane)->port_count; port++) {
        nn_transfer transfer = nn_port_transfer(lane->compiled, port);
        bool output = port >= steps_of(lane)->input_count;
        size_t bytes = slice_bytes(lane, port);
        void *host = lane->hosts[port].memory;
        if (transfer == NN_IN_PLACE)
            NN_TRY(nn_buffer_wrap(lane->compiled->context, slice_start(lane, call, port), bytes,
                                  may_wrap(lane, call, port), output, &lane->buffers[port]));
        else if (!output)
            copy_slice(lane, call, port, false);
        else if (poll)
            memset(host, NN_UNWRITTEN_BYTE, bytes);
        if (transfer == NN_STAGED && !output)
            NN_TRY(send_input(lane, queue, port));
    }
    return NNINFER_OK;
}

/* Where a command must bring an output; NULL if the kernels write it there themselves. */
static void *read_target(const nn_lane *lane, const nn_call *call, size_t port) {
    if (lane->compiled->output_transfer == NN_STAGED)
        return lane->hosts[port].memory;
    char *start = slice_start(lane, call, port);
    bool shared = may_wrap(lane, call, port) && nn_shares_address(lane->compiled->context, start);
    return shared ? NULL : start;
}

nninfer_status nn_transfer_request(nn_lane *lane, nn_queue *queue, const nn_call *call) {
    if (lane->compiled->output_transfer == NN_MAPPED)
        return NNINFER_OK;
    for (size_t port = steps_of(lane)->input_count; port < steps_of(lane)->port_count; port++) {
        void *target = read_target(lane, call, port);
        if (target)
            NN_TRY(nn_buffer_read(queue, lane->buffers[port], 0, slice_bytes(lane, port), target));
    }
    return nn_queue_flush(queue);
}

static nninfer_status await_polled(nn_lane *lane, nn_queue *queue, const nn_call *call) {
    NN_TRY(nn_queue_flush(queue));
    if (poll_outputs(lane, nn_now_ns() + MAX_POLL_NS))
        return nn_queue_collect(queue);
    NN_TRY(nn_lane_wait(lane, queue));
    if (!queue->unwatched || poll_outputs(lane, 0))
        return NNINFER_OK;
    /* Only events can tell a result that is that very NaN from one that was never written. */
    queue->unwatched = false;
    NN_TRY(nn_transfer_begin(lane, queue, call, false));
    NN_TRY(nn_lane_launch(lane, false, 0, lane->rows));
    return nn_lane_wait(lane, queue);
}

nninfer_status nn_transfer_end(nn_lane *lane, nn_queue *queue, const nn_call *call, bool poll) {
    NN_TRY(poll ? await_polled(lane, queue, call) : nn_lane_wait(lane, queue));
    for (size_t port = 0; port < steps_of(lane)->port_count; port++) {
        if (lane->compiled->output_transfer == NN_IN_PLACE)
            nn_buffer_release(&lane->buffers[port]);
        else if (port >= steps_of(lane)->input_count)
            copy_slice(lane, call, port, true);
    }
    return NNINFER_OK;
}
