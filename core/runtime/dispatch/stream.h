/* A stream runs one slice of an executable at a time, with a queue, kernel objects and buffers of
 * its own. */
#ifndef NN_RUNTIME_DISPATCH_STREAM_H
#define NN_RUNTIME_DISPATCH_STREAM_H

#include "core/compile/bind.h"
#include "core/compile/executable.h"
#include "core/runtime/executor.h"

/* Until the fault buffer has been read back, it may hold anything, and a launch must clear it. */
enum { NN_UNKNOWN_STEP = -1 };

typedef struct {
    const nn_executable *executable;
    nn_queue queues[2];    /* plain, and profiling (made on first use) */
    cl_kernel *kernels;    /* by region, or by link of a chain */
    cl_event *events;      /* by region, while a profiled slice is under way */
    double *row_ns;        /* by region: the least time for a row in those slices, or 0 */
    cl_mem *buffers;       /* by the plan's number; the ports' only if staged or in use */
    nn_host_buffer *hosts; /* by port, unless the caller's memory is used in place */
    nn_bindings bindings;  /* the kernels' arguments, as they were last set */
    int32_t *sizes;        /* which it points to */
    cl_mem *revised;       /* likewise */
    uint64_t revision;     /* the number of the one that those are for */
    unsigned stale;        /* the kinds of argument that must be set before the next launch */
    const nn_call *call;   /* during its launch, or NULL */
    cl_mem fault, counters;
    nn_host_buffer mapped_fault; /* if it has memory, `fault` is its buffer */
    cl_int fault_step;
    size_t capacity, guard_bytes; /* rows of scratch; bytes after each buffer */
    size_t first_row, rows;       /* of the slice under way; no rows if idle */
    size_t copiers;               /* threads for copies on the host */
    bool sleeps;                  /* while it waits */
    uint64_t yield_ns;            /* or else: see nn_queue_yield */
    bool shared;   /* the caller has its plain queue, and may put what fails into it */
    bool proven;   /* its last slice succeeded, so a driver that allocates late has done so */
    bool enqueued; /* nninfer_cl_enqueue may have left work in the plain queue */
} nn_stream;

/* Close it even if this fails. With no `queue`, it makes its own. */
nninfer_status nn_stream_open(nn_stream *stream, nn_arena *arena, const nn_executable *executable,
                              cl_command_queue queue, bool guard);
void nn_stream_close(nn_stream *stream);

/* Makes the buffers through which a port's data passes. */
nninfer_status nn_stream_create_port(nn_stream *stream, size_t port);

/* Makes the scratch buffers hold `rows` rows. */
nninfer_status nn_stream_reserve(nn_stream *stream, size_t rows);

nninfer_status nn_stream_queue(nn_stream *stream, bool profiling, nn_queue **queue);

/* Gives the slices to come these run-time sizes. At first they are the full ones. */
void nn_stream_set_sizes(nn_stream *stream, const int32_t *sizes);

/* Gives the first kernel its input as an argument, if it takes that. With no bytes, it reads the
 * input's buffer. */
nninfer_status nn_stream_set_inline_input(nn_stream *stream, const void *input, size_t bytes);

/* Settles whether the commands to come on the plain queue get events. One costs NVIDIA's driver
 * about as much as its dispatch. There a command can fail only for want of memory, behind an event
 * of the caller's, or with the whole context, which a wait tells. */
static inline void nn_stream_watch(nn_stream *stream) {
    stream->queues[0].unwatched =
        stream->executable->context->device->halts_on_fault && !stream->shared && stream->proven;
}

/* What the kernels need of the address of a port's memory. */
size_t nn_stream_alignment(const nn_stream *stream, size_t port);

/* Points the kernels at these buffers for the ports. */
void nn_stream_bind(nn_stream *stream, const cl_mem *ports);

/* And at these instead, where they have a buffer, from a row on. `held` may be NULL. */
void nn_stream_hold(nn_stream *stream, const nn_held_port *held, size_t first_row);

/* Tells the kernels which of the session's rows the ports' buffers start with. */
static inline void nn_stream_number_rows(nn_stream *stream, uint64_t first) {
    stream->bindings.row_number = first;
    stream->stale |= stream->executable->plan.request.steps->draws ? NN_ARG_ROW_NUMBER : 0;
}

/* Points the kernels at the weights of a call's revision. Those of the call before may be gone. */
static inline void nn_stream_revise(nn_stream *stream, const nn_revision *revision) {
    if (stream->revision == nn_revision_number(revision))
        return;
    nn_revision_buffers(revision, stream->executable, stream->revised);
    stream->revision = nn_revision_number(revision);
    stream->stale |= NN_ARG_WEIGHTS | NN_ARG_LARGE_CONSTANT;
}

/* launch.c: enqueues every dispatch, for rows that start at `first_row` of the ports' buffers. It
 * waits within loops, and for each size that its call reads back, and may stop there. */
nninfer_status nn_stream_launch(nn_stream *stream, bool profiling, size_t first_row, size_t rows);

nninfer_status nn_stream_wait(const nn_stream *stream, nn_queue *queue);

/* Once the queue has finished: fails if a kernel met bad data, or that was not read back. */
nninfer_status nn_stream_check_fault(nn_stream *stream);

/* Waits for whatever is under way, and forgets it. */
void nn_stream_abandon(nn_stream *stream);

enum { NN_GUARD_BYTES = 4096 };

#endif
