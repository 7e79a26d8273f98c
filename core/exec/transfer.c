/* The three ways in which a slice of host data reaches the device and comes back. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/exec/runner.h"

#include <string.h>

/* A GPU's results show in mapped memory microseconds before its driver says so. So the outputs are
 * filled with one NaN, and are complete once none of it is left. Should a result be that very NaN,
 * or the work be slow, the time runs out and the driver is asked after all. */
enum { UNWRITTEN_BYTE = 0xFF, MAX_POLLED_BYTES = 16 << 10, MAX_POLL_NS = 500000 };
static const uint32_t UNWRITTEN = 0xFFFFFFFF;

static const nn_steps *steps_of(const nn_lane *lane) { return lane->compiled->plan.request.steps; }

static size_t slice_bytes(const nn_lane *lane, size_t port) {
    return lane->rows * lane->compiled->plan.row_bytes[port];
}

static char *slice_start(const nn_lane *lane, const nn_call *call, size_t port) {
    return (char *)call->ports[port] + lane->first_row * lane->compiled->plan.row_bytes[port];
}

bool nn_transfer_can_poll(const nn_compiled *compiled) {
    const nn_plan *plan = &compiled->plan;
    const nn_steps *steps = plan->request.steps;
    bool can =
        compiled->transfer == NN_MAPPED && compiled->context->device->has_host_buffers &&
        !compiled->faults && plan->cost_ns < MAX_POLL_NS &&
        compiled->host_rows * nn_plan_row_bytes(plan, steps->input_count, steps->port_count) <=
            MAX_POLLED_BYTES;
    for (size_t i = steps->input_count; i < steps->port_count; i++)
        can &= steps->ports[i]->base.type == NNINFER_FLOAT32;
    return can;
}

static bool poll_outputs(const nn_lane *lane) {
    uint64_t deadline = nn_now_ns() + MAX_POLL_NS;
    for (size_t port = steps_of(lane)->input_count; port < steps_of(lane)->port_count; port++) {
        const volatile uint32_t *words = lane->hosts[port].memory;
        for (size_t i = 0; i < slice_bytes(lane, port) / sizeof *words; i++)
            while (words[i] == UNWRITTEN)
                if (nn_now_ns() > deadline)
                    return false;
    }
    atomic_thread_fence(memory_order_acquire);
    return true;
}

nninfer_status nn_transfer_begin(nn_lane *lane, cl_command_queue queue, const nn_call *call,
                                 bool poll) {
    const nn_compiled *compiled = lane->compiled;
    const nninfer_target *target = &compiled->plan.request.limits.target;
    size_t alignment = target->cooperative ? (size_t)target->vector * sizeof(float) : 1;
    for (size_t port = 0; port < steps_of(lane)->port_count; port++) {
        bool output = port >= steps_of(lane)->input_count;
        size_t bytes = slice_bytes(lane, port);
        void *host = lane->hosts[port].memory;
        if (compiled->transfer == NN_IN_PLACE)
            NN_TRY(nn_buffer_wrap(compiled->context, slice_start(lane, call, port), bytes,
                                  alignment, output, &lane->buffers[port]));
        else if (!output)
            memcpy(host, slice_start(lane, call, port), bytes);
        else if (poll)
            memset(host, UNWRITTEN_BYTE, bytes);
        if (compiled->stages_inputs && !output)
            NN_TRY(nn_buffer_write(queue, lane->buffers[port], bytes, host));
    }
    return NNINFER_OK;
}

nninfer_status nn_transfer_request(nn_lane *lane, cl_command_queue queue, const nn_call *call) {
    nn_transfer transfer = lane->compiled->transfer;
    if (!lane->compiled->fetches)
        return NNINFER_OK;
    for (size_t port = steps_of(lane)->input_count; port < steps_of(lane)->port_count; port++)
        NN_TRY(nn_buffer_read(queue, lane->buffers[port], 0, slice_bytes(lane, port),
                              transfer == NN_STAGED ? lane->hosts[port].memory
                                                    : slice_start(lane, call, port)));
    return nn_queue_flush(queue);
}

nninfer_status nn_transfer_end(nn_lane *lane, cl_command_queue queue, const nn_call *call,
                               bool poll) {
    if (poll)
        NN_TRY(nn_queue_flush(queue));
    if (!poll || !poll_outputs(lane))
        NN_TRY(nn_queue_finish(queue));
    for (size_t port = 0; port < steps_of(lane)->port_count; port++) {
        if (lane->compiled->transfer == NN_IN_PLACE)
            nn_buffer_release(&lane->buffers[port]);
        else if (port >= steps_of(lane)->input_count)
            memcpy(slice_start(lane, call, port), lane->hosts[port].memory,
                   slice_bytes(lane, port));
    }
    return NNINFER_OK;
}
