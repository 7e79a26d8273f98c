/* opencl.h: runs on the caller's buffers. */
#include "core/exec/session.h"

nninfer_status nninfer_cl_queue(nninfer_session *session, size_t rows, cl_command_queue *queue) {
    if (!session || !queue || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "a queue needs a session and at least one row");
    nn_runner *runner = NULL;
    NN_TRY(nn_check_ready(session));
    NN_TRY(nn_session_runner(session, rows, &runner));
    runner->lanes->shared = true;
    *queue = runner->lanes->queues[0].handle;
    return NNINFER_OK;
}

nninfer_status nninfer_cl_clone(const nninfer_session *session, cl_command_queue queue,
                                nninfer_session **clone) {
    if (clone)
        *clone = NULL;
    if (!session || !session->queue || !queue)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "this needs a queue, and a session that was opened on one");
    NN_TRY(nn_check_fork());
    NN_TRY(nn_queue_check(queue, session->queue));
    return nn_session_clone(session, queue, clone);
}

static bool overlap(const nn_extent *a, const nn_extent *b) {
    return a->root == b->root && a->start < b->start + b->bytes && b->start < a->start + a->bytes;
}

static nninfer_status take_buffer(nninfer_session *session, const nn_context *context, size_t index,
                                  cl_mem buffer, size_t rows) {
    const nninfer_graph *graph = &session->engine->model->graph;
    const nninfer_port *port = nn_session_port(session, index);
    bool output = index >= graph->input_count;
    nn_extent *extent = &session->extents[index];
    nninfer_status status =
        buffer ? nn_buffer_inspect(context, buffer, output, extent) : NNINFER_OK;
    if (status != NNINFER_OK) {
        nn_error_context("the buffer for '%s'", port->name);
        return status;
    }
    NN_TRY(nn_check_tensor(port, (nninfer_input){port->type, buffer, extent->bytes}, rows));
    for (size_t other = 0; output && other < index; other++)
        if (overlap(extent, &session->extents[other]))
            return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the buffer for '%s' overlaps that for '%s'",
                           port->name, nn_session_port(session, other)->name);
    session->buffers[index] = buffer;
    return NNINFER_OK;
}

/* Copies a slice of ports `from` up to `to` between the caller's buffers and the lane's. */
static nninfer_status copy_corners(const nninfer_session *session, nn_lane *lane, size_t from,
                                   size_t to, size_t first_row, size_t rows) {
    for (size_t port = from; port < to; port++) {
        const nninfer_port *exact = nn_session_port(session, port);
        size_t skipped = first_row * exact->elements * nninfer_type_size(exact->type);
        nn_corner corner = nn_sizing_corner(session->sizing, port, rows);
        nn_patch patch;
        for (size_t i = 0; nn_corner_patch(&corner, i, &patch); i++) {
            nn_runs ends[] = {{session->buffers[port], skipped + patch.exact_start, patch.bytes},
                              {lane->buffers[port], patch.padded_start, patch.pitch}};
            bool output = port >= session->engine->steps.input_count;
            NN_TRY(nn_buffer_copy(&lane->queues[0], ends[output], ends[!output], patch.bytes,
                                  patch.runs));
        }
    }
    return NNINFER_OK;
}

static nninfer_status launch_padded(const nninfer_session *session, nn_lane *lane, size_t first_row,
                                    size_t rows) {
    const nn_steps *steps = &session->engine->steps;
    nn_lane_set_sizes(lane, nn_sizing_values(session->sizing));
    NN_TRY(copy_corners(session, lane, 0, steps->input_count, first_row, rows));
    NN_TRY(nn_lane_launch(lane, false, 0, rows));
    return copy_corners(session, lane, steps->input_count, steps->port_count, first_row, rows);
}

static nninfer_status enqueue_slices(nninfer_session *session, nn_lane *lane, size_t rows) {
    bool padded = nn_session_padding(session);
    size_t slice_rows =
        padded ? lane->compiled->host_rows : (size_t)lane->compiled->plan.request.rows;
    NN_TRY(nn_lane_reserve(lane, slice_rows));
    nn_lane_bind(lane, padded ? lane->buffers : session->buffers);
    NN_TRY(nn_lane_set_inline_input(lane, NULL, 0));
    lane->enqueued = true;
    for (size_t row = 0; row < rows; row += slice_rows) {
        size_t count = rows - row < slice_rows ? rows - row : slice_rows;
        NN_TRY(padded ? launch_padded(session, lane, row, count)
                      : nn_lane_launch(lane, false, row, count));
        if (lane->fault) {
            NN_TRY(nn_lane_wait(lane, &lane->queues[0]));
            NN_TRY(nn_lane_check_fault(lane, &session->engine->model->graph));
        }
    }
    return NNINFER_OK;
}

static size_t port_bytes(const nninfer_session *session, size_t port, size_t rows) {
    const nninfer_port *info = nn_session_port(session, port);
    return rows * info->elements * nninfer_type_size(info->type);
}

static nninfer_status copy_whole(nn_queue *queue, cl_mem from, cl_mem to, size_t bytes) {
    return nn_buffer_copy(queue, (nn_runs){from, 0, bytes}, (nn_runs){to, 0, bytes}, bytes, 1);
}

/* A buffer over the host's memory may start anywhere. One that the kernels could not use gets a
 * stand-in in the session's buffers. Padded ports are copied anyway. */
static nninfer_status enqueue_with_stand_ins(nninfer_session *session, nn_lane *lane,
                                             const cl_mem *inputs, const cl_mem *outputs,
                                             size_t rows) {
    const nn_steps *steps = &session->engine->steps;
    for (size_t port = 0; port < steps->port_count && !nn_session_padding(session); port++) {
        size_t bytes = port_bytes(session, port, rows);
        if (session->extents[port].start % nn_lane_alignment(lane, port) == 0 || bytes == 0)
            continue;
        NN_TRY(nn_buffer_create(lane->compiled->context, bytes, &session->buffers[port]));
        if (port < steps->input_count)
            NN_TRY(copy_whole(lane->queues, inputs[port], session->buffers[port], bytes));
    }
    NN_TRY(enqueue_slices(session, lane, rows));
    for (size_t port = steps->input_count; port < steps->port_count; port++)
        if (session->buffers[port] != outputs[port - steps->input_count])
            NN_TRY(copy_whole(lane->queues, session->buffers[port],
                              outputs[port - steps->input_count], port_bytes(session, port, rows)));
    return NNINFER_OK;
}

static nninfer_status enqueue_aligned(nninfer_session *session, nn_lane *lane, const cl_mem *inputs,
                                      const cl_mem *outputs, size_t rows) {
    const nn_steps *steps = &session->engine->steps;
    nninfer_status status = enqueue_with_stand_ins(session, lane, inputs, outputs, rows);
    for (size_t i = 0; i < steps->port_count; i++) /* the commands keep what they use */
        if (session->buffers[i] !=
            (i < steps->input_count ? inputs[i] : outputs[i - steps->input_count]))
            nn_buffer_release(&session->buffers[i]);
    return status;
}

nninfer_status nninfer_cl_enqueue(nninfer_session *session, const cl_mem *inputs,
                                  size_t input_count, const cl_mem *outputs, size_t output_count,
                                  size_t rows, cl_uint wait_count, const cl_event *wait_list,
                                  cl_event *event) {
    if (event)
        *event = NULL;
    NN_TRY(nn_check_ready(session));
    if (rows > UINT32_MAX || (wait_count && !wait_list))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "a run needs fewer than 2^32 rows, and a list for any events to wait for");
    const nninfer_graph *graph = &session->engine->model->graph;
    NN_TRY(nn_check_count("input", input_count, graph->input_count, inputs));
    NN_TRY(nn_check_count("output", output_count, graph->output_count, outputs));
    nn_runner *runner = NULL;
    NN_TRY(nn_session_runner(session, rows ? rows : 1, &runner));
    for (size_t i = 0; i < input_count + output_count && rows; i++)
        NN_TRY(take_buffer(session, runner->compiled->context, i,
                           i < input_count ? inputs[i] : outputs[i - input_count], rows));
    nn_lane *lane = runner->lanes;
    nn_queue *queue = &lane->queues[0];
    /* With no event, nobody asks how the run ends, unless it waits for its check of the data. A
     * driver that halts on a fault shows that in the check, and others get events for their own
     * sake too: see nn_queue_leave. */
    bool halts = lane->compiled->context->device->halts_on_fault;
    queue->unwatched = !event && (halts || !(wait_count || lane->fault));
    lane->shared = true;
    nninfer_status status = wait_count ? nn_queue_await(queue, wait_count, wait_list) : NNINFER_OK;
    if (status == NNINFER_OK && rows)
        status = enqueue_aligned(session, lane, inputs, outputs, rows);
    if (status == NNINFER_OK && event)
        status = nn_queue_mark(queue, event);
    nn_queue_leave(queue);
    return status;
}
