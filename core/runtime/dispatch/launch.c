/* Enqueuing a slice's dispatches, with its loops and the sizes that it reads back. */
#include "core/runtime/dispatch/stream.h"

/* A loop waits for the device after so many dispatches, or this share of a slice's time. */
enum { MAX_QUEUED = 256, SHARES_OF_A_SLICE = 8 };

typedef struct {
    nn_stream *stream;
    const nn_plan *plan;
    nn_queue *queue;
    bool profiling;
    size_t rows;
    size_t queued; /* since the last wait */
    double queued_ns;
    size_t gathered,
        groups; /* regions of a chain that await their dispatch, and the groups they can use */
} launch;

static cl_mem *buffer_of(const launch *self, size_t value) {
    return &self->stream->buffers[self->plan->buffer_of[value]];
}

static nninfer_status fetch(launch *self, size_t value, size_t bytes, void *data) {
    nninfer_status status = nn_buffer_read(self->queue, *buffer_of(self, value), 0, bytes, data);
    if (status == NNINFER_OK)
        status = nn_stream_wait(self->stream, self->queue);
    if (status != NNINFER_OK)
        nn_queue_drain(self->queue); /* the read must not outlive `data` */
    return status;
}

static nninfer_status read_back(launch *self, const nn_value *value) {
    nn_shape_binding *produced = self->stream->call ? self->stream->call->produced : NULL;
    if (!produced)
        return NNINFER_OK;
    int64_t elements[NN_MAX_LISTED];
    NN_TRY(fetch(self, value->id, nn_value_bytes(&value->base), elements));
    NN_TRY(nn_binding_take(produced, &value->base, elements));
    nn_stream_set_sizes(self->stream, produced->values);
    return NNINFER_OK;
}

/* Runs the gathered regions, of which `index` is the last. */
static nninfer_status dispatch_link(const launch *self, size_t index) {
    const nn_stream *stream = self->stream;
    const nn_chain *chain = &stream->executable->chain;
    size_t link = chain->link_of[index],
           units = (size_t)self->plan->request.limits.target.compute_units;
    cl_kernel kernel = stream->kernels[link];
    if (stream->stale)
        NN_TRY(nn_bind_link(kernel, chain, &chain->links[link], stream->stale, &stream->bindings));
    NN_TRY(nn_bind_range(kernel, chain, index + 1 - self->gathered, index + 1, self->rows));
    NN_TRY(
        nn_launch(self->queue, kernel, self->groups < units ? self->groups : units, chain->items));
    /* A GPU can start on it while the host enqueues what follows. */
    return self->plan->request.chained ? nn_queue_flush(self->queue) : NNINFER_OK;
}

static nninfer_status dispatch_alone(const launch *self, size_t index) {
    const nn_stream *stream = self->stream;
    if (stream->stale)
        NN_TRY(nn_bind(stream->kernels[index], &stream->executable->kernels[index], stream->stale,
                       &stream->bindings));
    return nn_launch(self->queue, stream->kernels[index], self->groups,
                     (size_t)self->plan->regions[index].items);
}

/* A kernel is bound just before its dispatch, so it gets any argument that has changed since the
 * one before it. Only a dispatch of its own can time a region. */
static nninfer_status dispatch_region(void *user, size_t index) {
    launch *self = user;
    nn_stream *stream = self->stream;
    const nn_chain *chain = &stream->executable->chain;
    const nn_region *region = &self->plan->regions[index];
    size_t groups = nn_region_groups(region, self->rows);
    /* A GPU's spare groups get ready for later regions. */
    self->groups = self->plan->request.chained ? self->groups + groups
                   : groups > self->groups     ? groups
                                               : self->groups;
    self->gathered++;
    self->queued_ns += region->cost_ns;
    if (!self->profiling && nn_chain_continues(chain, self->plan, index))
        return NNINFER_OK;
    NN_TRY(chain->link_count ? dispatch_link(self, index) : dispatch_alone(self, index));
    self->gathered = self->groups = 0;
    self->queued++;
    if (self->profiling) {
        nn_event_release(&stream->events[index]); /* of an earlier iteration */
        NN_TRY(nn_queue_last(self->queue, &stream->events[index]));
    }
    const nn_step *last = &region->steps[region->count - 1];
    return last->reads_back ? read_back(self, nn_step_result(last, 0)) : NNINFER_OK;
}

/* ---- Loops ---- */

static nn_loop_marks marks(void *user, size_t index) {
    const nn_region *region = &((const launch *)user)->plan->regions[index];
    return region->steps[region->count - 1].loops;
}

static nninfer_status goes_on(void *user, const nn_loop *loop, int64_t done, bool *more) {
    launch *self = user;
    nn_stream *stream = self->stream;
    bool open = loop->trips.formula && self->plan->request.steps->size_count;
    *more = done < (open ? stream->sizes[loop->trips.formula->id] : loop->trips.value);
    if (stream->call)
        NN_TRY(nn_check_cancelled(stream->call));
    if (*more && loop->conditional)
        return fetch(self, loop->variables[0], sizeof *more, more);
    if (self->queued < MAX_QUEUED &&
        self->queued_ns < self->plan->request.limits.max_slice_ns / SHARES_OF_A_SLICE)
        return NNINFER_OK;
    self->queued = 0;
    self->queued_ns = 0;
    return nn_stream_wait(stream, self->queue);
}

/* The two buffers of each state change places, so nothing is copied. */
static void carry(void *user, const nn_loop *loop) {
    const launch *self = user;
    for (size_t i = 0; i < loop->count; i++) {
        cl_mem old = *buffer_of(self, loop->variables[i]);
        *buffer_of(self, loop->variables[i]) = *buffer_of(self, loop->carried[i]);
        *buffer_of(self, loop->carried[i]) = old;
    }
    self->stream->stale |= NN_ARG_SCRATCH;
}

/* ---- A slice ---- */

static void set_slice(nn_stream *stream, cl_uint2 slice) {
    if (slice.s[0] != stream->bindings.slice.s[0] || slice.s[1] != stream->bindings.slice.s[1])
        stream->stale |= NN_ARG_SLICE;
    stream->bindings.slice = slice;
}

nninfer_status nn_stream_launch(nn_stream *stream, bool profiling, size_t first_row, size_t rows) {
    const nn_plan *plan = &stream->executable->plan;
    launch self = {stream, plan, &stream->queues[profiling], profiling, rows};
    set_slice(stream, (cl_uint2){{(cl_uint)first_row, (cl_uint)rows}});
    volatile cl_int *mapped = stream->mapped_fault.memory;
    if (mapped)
        *mapped = 0;
    else if (stream->fault && stream->fault_step)
        NN_TRY(nn_buffer_fill(self.queue, stream->fault, 0, sizeof stream->fault_step, 0));
    stream->fault_step = NN_UNKNOWN_STEP;
    NN_TRY(
        nn_walk(&(nn_walker){&self, plan->region_count, marks, dispatch_region, goes_on, carry}));
    if (!plan->request.steps->loops) /* whose kernels may have missed a change, or never run */
        stream->stale = 0;
    return stream->fault && !mapped ? nn_buffer_read(self.queue, stream->fault, 0,
                                                     sizeof stream->fault_step, &stream->fault_step)
                                    : NNINFER_OK;
}
