#include "core/exec/lane.h"

#include "core/base/error.h"

#include <string.h>

/* Until the fault buffer has been read back, it may hold anything, and a launch must clear it. */
enum { UNKNOWN_STEP = -1 };

static size_t port_count(const nn_lane *lane) {
    return lane->compiled->plan.request.steps->port_count;
}

static nninfer_status create_buffers(nn_lane *lane, size_t from, size_t to, size_t rows) {
    const nn_compiled *compiled = lane->compiled;
    for (size_t i = from; i < to; i++) {
        nn_buffer_release(&lane->buffers[i]);
        NN_TRY(nn_buffer_create(compiled->context,
                                rows * compiled->plan.row_bytes[i] + lane->guard_bytes,
                                &lane->buffers[i]));
    }
    return NNINFER_OK;
}

nninfer_status nn_lane_reserve(nn_lane *lane, size_t rows) {
    if (rows <= lane->capacity)
        return NNINFER_OK;
    lane->capacity = 0;
    lane->stale |= NN_ARG_SCRATCH;
    NN_TRY(create_buffers(lane, port_count(lane), lane->compiled->plan.buffer_count, rows));
    lane->capacity = rows;
    return NNINFER_OK;
}

static nninfer_status create_ports(nn_lane *lane) {
    const nn_compiled *compiled = lane->compiled;
    for (size_t i = 0; i < port_count(lane) && compiled->output_transfer != NN_IN_PLACE; i++) {
        size_t bytes = compiled->host_rows * compiled->plan.row_bytes[i];
        if (nn_port_transfer(compiled, i) == NN_STAGED) {
            NN_TRY(nn_host_buffer_pinned(compiled->context, bytes, &lane->hosts[i]));
            NN_TRY(create_buffers(lane, i, i + 1, compiled->host_rows));
        } else {
            NN_TRY(nn_host_buffer_mapped(compiled->context, bytes, &lane->hosts[i]));
            lane->buffers[i] = lane->hosts[i].buffer;
        }
    }
    return NNINFER_OK;
}

void nn_lane_set_sizes(nn_lane *lane, const int32_t *sizes) {
    for (size_t i = 0; i < lane->compiled->plan.request.steps->size_count; i++) {
        lane->stale |= lane->sizes[i] != sizes[i] ? NN_ARG_SIZE : 0;
        lane->sizes[i] = sizes[i];
    }
}

nninfer_status nn_lane_set_inline_input(nn_lane *lane, const void *input, size_t bytes) {
    lane->bindings.inline_input = input;
    lane->bindings.inline_bytes = bytes;
    return nn_bind(lane->kernels[0], lane->compiled->dispatches, NN_ARG_INLINE_INPUT,
                   &lane->bindings);
}

nninfer_status nn_lane_open(nn_lane *lane, nn_arena *arena, const nn_compiled *compiled,
                            cl_command_queue queue, bool guard) {
    const nn_plan *plan = &compiled->plan;
    *lane = (nn_lane){.kernels = NN_NEW(arena, cl_kernel, plan->region_count),
                      .events = NN_NEW(arena, cl_event, plan->region_count),
                      .buffers = NN_NEW(arena, cl_mem, plan->buffer_count),
                      .hosts = NN_NEW(arena, nn_host_buffer, plan->request.steps->port_count),
                      .sizes = NN_NEW(arena, int32_t, plan->request.steps->size_count),
                      .stale = NN_ALL_ARGS & ~(unsigned)NN_ARG_INLINE_INPUT,
                      .guard_bytes = guard ? NN_GUARD_BYTES : 0};
    if (!lane->sizes || !lane->kernels || !lane->events || !lane->buffers || !lane->hosts)
        return NNINFER_ERROR_MEMORY;
    lane->compiled = compiled;
    lane->shared = queue != NULL;
    NN_TRY(nn_queue_retain(queue, &lane->queues[0].handle));
    NN_TRY(nn_lane_queue(lane, false, &(nn_queue *){NULL}));
    for (size_t i = 0; i < plan->region_count; i++)
        NN_TRY(nn_cl_kernel_create(compiled->dispatches[i].program, NN_KERNEL_NAME,
                                   &lane->kernels[i]));
    if (compiled->faults)
        NN_TRY(nn_buffer_create(compiled->context, sizeof lane->fault_step, &lane->fault));
    lane->fault_step = UNKNOWN_STEP;
    lane->bindings = (nn_bindings){.buffer_of = plan->buffer_of,
                                   .ports = lane->buffers,
                                   .scratch = lane->buffers,
                                   .fault = lane->fault,
                                   .sizes = lane->sizes};
    nn_lane_set_sizes(lane, plan->request.steps->full_sizes);
    NN_TRY(nn_lane_set_inline_input(lane, NULL, 0));
    NN_TRY(create_ports(lane));
    return nn_lane_reserve(lane, compiled->host_rows);
}

void nn_lane_abandon(nn_lane *lane) {
    const nn_compiled *compiled = lane->compiled;
    for (size_t i = 0; i < 2; i++)
        if (lane->queues[i].handle)
            nn_queue_drain(&lane->queues[i]);
    for (size_t i = 0; i < compiled->plan.region_count; i++)
        nn_event_release(&lane->events[i]);
    for (size_t i = 0; i < port_count(lane) && compiled->output_transfer == NN_IN_PLACE; i++)
        nn_buffer_release(&lane->buffers[i]);
    lane->rows = 0;
    lane->proven = false;
}

void nn_lane_close(nn_lane *lane) {
    const nn_compiled *compiled = lane->compiled;
    if (!compiled)
        return;
    nn_lane_abandon(lane);
    for (size_t i = 0; i < compiled->plan.region_count; i++)
        nn_cl_kernel_release(lane->kernels[i]);
    for (size_t i = 0; i < compiled->plan.buffer_count; i++)
        if (i >= port_count(lane) || nn_port_transfer(compiled, i) != NN_MAPPED)
            nn_buffer_release(&lane->buffers[i]);
    for (size_t i = 0; i < port_count(lane); i++)
        nn_host_buffer_release(compiled->context, &lane->hosts[i]);
    nn_buffer_release(&lane->fault);
    nn_queue_release(lane->queues[0].handle);
    nn_queue_release(lane->queues[1].handle);
    *lane = (nn_lane){0};
}

nninfer_status nn_lane_queue(nn_lane *lane, bool profiling, nn_queue **queue) {
    *queue = &lane->queues[profiling];
    return (*queue)->handle
               ? NNINFER_OK
               : nn_queue_create(lane->compiled->context, profiling, &(*queue)->handle);
}

size_t nn_lane_alignment(const nn_lane *lane, size_t port) {
    const nn_request *request = &lane->compiled->plan.request;
    return request->limits.target.cooperative
               ? (size_t)request->limits.target.vector * sizeof(float)
               : nn_type_size(request->steps->ports[port]->base.type);
}

/* Only the lane's own buffers, unless they wrap the caller's memory, are the same as last time. */
void nn_lane_bind(nn_lane *lane, const cl_mem *ports) {
    if (ports != lane->bindings.ports || ports != lane->buffers ||
        lane->compiled->output_transfer == NN_IN_PLACE)
        lane->stale |= NN_ARG_PORT;
    lane->bindings.ports = ports;
}

static void set_slice(nn_lane *lane, cl_uint2 slice) {
    if (slice.s[0] != lane->bindings.slice.s[0] || slice.s[1] != lane->bindings.slice.s[1])
        lane->stale |= NN_ARG_SLICE;
    lane->bindings.slice = slice;
}

nninfer_status nn_lane_launch(nn_lane *lane, bool profiling, size_t first_row, size_t rows) {
    const nn_plan *plan = &lane->compiled->plan;
    nn_queue *queue = &lane->queues[profiling];
    set_slice(lane, (cl_uint2){{(cl_uint)first_row, (cl_uint)rows}});
    if (lane->fault && lane->fault_step)
        NN_TRY(nn_buffer_fill(queue, lane->fault, sizeof lane->fault_step, 0));
    lane->fault_step = UNKNOWN_STEP;
    for (size_t i = 0; i < plan->region_count; i++) {
        if (lane->stale)
            NN_TRY(nn_bind(lane->kernels[i], &lane->compiled->dispatches[i], lane->stale,
                           &lane->bindings));
        NN_TRY(nn_launch(queue, lane->kernels[i], nn_region_groups(&plan->regions[i], rows),
                         (size_t)plan->regions[i].items));
        if (profiling)
            NN_TRY(nn_queue_last(queue, &lane->events[i]));
    }
    lane->stale = 0;
    return lane->fault
               ? nn_buffer_read(queue, lane->fault, 0, sizeof lane->fault_step, &lane->fault_step)
               : NNINFER_OK;
}

nninfer_status nn_lane_wait(const nn_lane *lane, nn_queue *queue) {
    return lane->sleeps ? nn_queue_sleep(queue) : nn_queue_finish(queue);
}

nninfer_status nn_lane_check_fault(nn_lane *lane, const nninfer_graph *graph) {
    if (!lane->fault || lane->fault_step == 0)
        return NNINFER_OK;
    if (lane->fault_step == UNKNOWN_STEP)
        return nn_cl_fail_command(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    size_t step = (size_t)lane->fault_step - 1;
    const nn_region *region = lane->compiled->plan.regions;
    while (step >= region->first + region->count)
        region++;
    return NN_FAIL(NNINFER_ERROR_INPUT, "layer '%s': %s",
                   graph->layers[region->steps[step - region->first].layer].name,
                   region->choices[step - region->first].stage->fault);
}
