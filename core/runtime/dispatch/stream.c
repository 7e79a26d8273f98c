#include "core/runtime/dispatch/stream.h"

#include "core/base/error.h"
#include "core/compile/first_launch.h"

#include <string.h>

static size_t port_count(const nn_stream *stream) {
    return stream->executable->plan.request.steps->port_count;
}

static nninfer_status create_buffers(nn_stream *stream, size_t from, size_t to, size_t rows) {
    const nn_executable *executable = stream->executable;
    for (size_t i = from; i < to; i++) {
        nn_buffer_release(&stream->buffers[i]);
        NN_TRY(nn_buffer_create(executable->context,
                                rows * executable->plan.row_bytes[i] + stream->guard_bytes,
                                &stream->buffers[i]));
    }
    return NNINFER_OK;
}

nninfer_status nn_stream_reserve(nn_stream *stream, size_t rows) {
    if (rows <= stream->capacity)
        return NNINFER_OK;
    stream->capacity = 0;
    stream->stale |= NN_ARG_SCRATCH;
    NN_TRY(create_buffers(stream, port_count(stream), stream->executable->plan.buffer_count, rows));
    stream->capacity = rows;
    return NNINFER_OK;
}

nninfer_status nn_stream_create_port(nn_stream *stream, size_t port) {
    const nn_executable *executable = stream->executable;
    size_t bytes = executable->host_rows * executable->plan.row_bytes[port];
    if (nn_port_transfer(executable, port) == NN_STAGED) {
        NN_TRY(create_buffers(stream, port, port + 1, executable->host_rows));
        return nn_host_buffer_pinned(executable->context, bytes, &stream->hosts[port]);
    }
    NN_TRY(nn_host_buffer_mapped(executable->context, bytes, &stream->hosts[port]));
    stream->buffers[port] = stream->hosts[port].buffer;
    return NNINFER_OK;
}

/* A state comes from the host only for a report, or in place of a persistent kernel. So that such a
 * step allocates nothing, a small one gets its buffers now. */
static nninfer_status create_ports(nn_stream *stream) {
    enum { SMALL_STATE_BYTES = 256 << 10 };
    const nn_executable *executable = stream->executable;
    const nn_plan *plan = &executable->plan;
    size_t state = nn_plan_row_bytes(plan, 0, port_count(stream)) - nn_plan_visible_bytes(plan);
    bool all =
        stream->guard_bytes || state * executable->host_rows <= 2 * (size_t)SMALL_STATE_BYTES;
    for (size_t i = 0; i < port_count(stream) && executable->output_transfer != NN_IN_PLACE; i++)
        if (all || !nn_port_state(plan->request.steps, i))
            NN_TRY(nn_stream_create_port(stream, i));
    return NNINFER_OK;
}

void nn_stream_set_sizes(nn_stream *stream, const int32_t *sizes) {
    for (size_t i = 0; i < stream->executable->plan.request.steps->size_count; i++) {
        stream->stale |= stream->sizes[i] != sizes[i] ? NN_ARG_SIZE : 0;
        stream->sizes[i] = sizes[i];
    }
}

nninfer_status nn_stream_set_inline_input(nn_stream *stream, const void *input, size_t bytes) {
    stream->bindings.inline_input = input;
    stream->bindings.inline_bytes = bytes;
    if (!nn_takes_inline_input(stream->executable))
        return NNINFER_OK;
    return nn_bind(stream->kernels[0], stream->executable->kernels, NN_ARG_INLINE_INPUT,
                   &stream->bindings);
}

static nninfer_status create_kernels(nn_stream *stream) {
    const nn_executable *executable = stream->executable;
    const nn_chain *chain = &executable->chain;
    size_t groups = (size_t)executable->plan.request.limits.target.compute_units;
    if (chain->link_count)
        NN_TRY(nn_make_counters(executable->context, groups, &stream->counters));
    for (size_t i = 0; i < (chain->link_count ? chain->link_count : executable->plan.region_count);
         i++) {
        NN_TRY(nn_cl_kernel_create(executable->kernels[i].program, NN_KERNEL_NAME,
                                   &stream->kernels[i]));
        if (chain->link_count)
            NN_TRY(nn_bind_chain(stream->kernels[i], chain, stream->counters));
    }
    return NNINFER_OK;
}

nninfer_status nn_stream_open(nn_stream *stream, nn_arena *arena, const nn_executable *executable,
                              cl_command_queue queue, bool guard) {
    const nn_plan *plan = &executable->plan;
    *stream = (nn_stream){.kernels = NN_NEW(arena, cl_kernel, plan->region_count),
                          .events = NN_NEW(arena, cl_event, plan->region_count),
                          .row_ns = NN_NEW(arena, double, plan->region_count),
                          .buffers = NN_NEW(arena, cl_mem, plan->buffer_count),
                          .hosts = NN_NEW(arena, nn_host_buffer, plan->request.steps->port_count),
                          .sizes = NN_NEW(arena, int32_t, plan->request.steps->size_count),
                          .revised = NN_NEW(arena, cl_mem, executable->held_count),
                          .stale = NN_ALL_ARGS & ~(unsigned)NN_ARG_INLINE_INPUT,
                          .guard_bytes = guard ? NN_GUARD_BYTES : 0};
    if (!stream->sizes || !stream->kernels || !stream->events || !stream->row_ns ||
        !stream->buffers || !stream->hosts || !stream->revised)
        return NNINFER_ERROR_MEMORY;
    stream->executable = executable;
    stream->shared = queue != NULL;
    NN_TRY(nn_queue_retain(queue, &stream->queues[0].handle));
    NN_TRY(nn_stream_queue(stream, false, &(nn_queue *){NULL}));
    NN_TRY(create_kernels(stream));
    if (executable->maps_fault) {
        NN_TRY(nn_host_buffer_mapped(executable->context, sizeof(cl_int), &stream->mapped_fault));
        stream->fault = stream->mapped_fault.buffer;
    } else if (executable->faults) {
        NN_TRY(nn_buffer_create(executable->context, sizeof stream->fault_step, &stream->fault));
    }
    stream->fault_step = NN_UNKNOWN_STEP;
    stream->bindings = (nn_bindings){.buffer_of = plan->buffer_of,
                                     .ports = stream->buffers,
                                     .scratch = stream->buffers,
                                     .revised = stream->revised,
                                     .fault = stream->fault,
                                     .sizes = stream->sizes};
    nn_stream_set_sizes(stream, plan->request.steps->full_sizes);
    NN_TRY(nn_stream_set_inline_input(stream, NULL, 0));
    NN_TRY(create_ports(stream));
    return nn_stream_reserve(stream, executable->host_rows);
}

void nn_stream_abandon(nn_stream *stream) {
    const nn_executable *executable = stream->executable;
    for (size_t i = 0; i < 2; i++)
        if (stream->queues[i].handle)
            nn_queue_drain(&stream->queues[i]);
    for (size_t i = 0; i < executable->plan.region_count; i++)
        nn_event_release(&stream->events[i]);
    for (size_t i = 0; i < port_count(stream) && executable->output_transfer == NN_IN_PLACE; i++)
        nn_buffer_release(&stream->buffers[i]);
    stream->rows = 0;
    stream->proven = false;
}

void nn_stream_close(nn_stream *stream) {
    const nn_executable *executable = stream->executable;
    if (!executable)
        return;
    nn_stream_abandon(stream);
    for (size_t i = 0; i < executable->plan.region_count; i++)
        nn_cl_kernel_release(stream->kernels[i]);
    for (size_t i = 0; i < executable->plan.buffer_count; i++)
        if (i >= port_count(stream) || nn_port_transfer(executable, i) != NN_MAPPED)
            nn_buffer_release(&stream->buffers[i]);
    for (size_t i = 0; i < port_count(stream); i++)
        nn_host_buffer_release(executable->context, &stream->hosts[i]);
    if (!executable->maps_fault)
        nn_buffer_release(&stream->fault);
    nn_host_buffer_release(executable->context, &stream->mapped_fault);
    nn_buffer_release(&stream->counters);
    nn_queue_release(stream->queues[0].handle);
    nn_queue_release(stream->queues[1].handle);
    *stream = (nn_stream){0};
}

nninfer_status nn_stream_queue(nn_stream *stream, bool profiling, nn_queue **queue) {
    *queue = &stream->queues[profiling];
    return (*queue)->handle
               ? NNINFER_OK
               : nn_queue_create(stream->executable->context, profiling, &(*queue)->handle);
}

size_t nn_stream_alignment(const nn_stream *stream, size_t port) {
    const nn_request *request = &stream->executable->plan.request;
    return request->limits.target.cooperative
               ? (size_t)request->limits.target.vector * sizeof(float)
               : nn_type_size(request->steps->ports[port]->base.type);
}

/* Only the stream's own buffers, unless they wrap the caller's memory, are the same as last time.
 */
void nn_stream_bind(nn_stream *stream, const cl_mem *ports) {
    if (ports != stream->bindings.ports || ports != stream->buffers ||
        stream->executable->output_transfer == NN_IN_PLACE)
        stream->stale |= NN_ARG_PORT;
    stream->bindings.ports = ports;
}

void nn_stream_hold(nn_stream *stream, const nn_held_port *held, size_t first_row) {
    stream->stale |= held || stream->bindings.held ? NN_ARG_PORT | NN_ARG_PLACE : 0;
    stream->bindings.held = held;
    stream->bindings.held_row = first_row;
}

nninfer_status nn_stream_wait(const nn_stream *stream, nn_queue *queue) {
    return stream->sleeps     ? nn_queue_sleep(queue)
           : stream->yield_ns ? nn_queue_yield(queue, stream->yield_ns)
                              : nn_queue_finish(queue);
}

nninfer_status nn_stream_check_fault(nn_stream *stream) {
    if (stream->mapped_fault.memory)
        stream->fault_step = *(volatile cl_int *)stream->mapped_fault.memory;
    if (!stream->fault || stream->fault_step == 0)
        return NNINFER_OK;
    if (stream->fault_step == NN_UNKNOWN_STEP)
        return nn_cl_fail_command(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    size_t step = (size_t)stream->fault_step - 1;
    const nn_region *region = stream->executable->plan.regions;
    while (step >= region->first + region->count)
        region++;
    return NN_FAIL(
        NNINFER_ERROR_INPUT, "layer '%s': %s",
        stream->executable->graph->layers[region->steps[step - region->first].layer].name,
        region->choices[step - region->first].stage->fault);
}
