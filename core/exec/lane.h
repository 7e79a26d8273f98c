/* A lane runs one slice of a compiled plan at a time, with a queue, kernel objects and buffers of
 * its own. */
#ifndef NN_EXEC_LANE_H
#define NN_EXEC_LANE_H

#include "core/exec/bind.h"

typedef struct {
    const nn_compiled *compiled;
    nn_queue queues[2];    /* plain, and profiling (made on first use) */
    cl_kernel *kernels;    /* by region */
    cl_event *events;      /* by region, while a profiled slice is under way */
    cl_mem *buffers;       /* by the plan's number; the ports' only if staged or in use */
    nn_host_buffer *hosts; /* by port, unless the caller's memory is used in place */
    nn_bindings bindings;  /* the kernels' arguments, as they were last set */
    int32_t *sizes;        /* which it points to */
    unsigned stale;        /* the kinds of argument that must be set before the next launch */
    cl_mem fault;
    cl_int fault_step;
    size_t capacity, guard_bytes; /* rows of scratch; bytes after each buffer */
    size_t first_row, rows;       /* of the slice under way; no rows if idle */
    bool sleeps;                  /* while it waits */
    bool shared;   /* the caller has its plain queue, and may put what fails into it */
    bool proven;   /* its last slice succeeded, so a driver that allocates late has done so */
    bool enqueued; /* nninfer_cl_enqueue may have left work in the plain queue */
} nn_lane;

/* Close it even if this fails. With no `queue`, it makes its own. */
nninfer_status nn_lane_open(nn_lane *lane, nn_arena *arena, const nn_compiled *compiled,
                            cl_command_queue queue, bool guard);
void nn_lane_close(nn_lane *lane);

/* Makes the scratch buffers hold `rows` rows. */
nninfer_status nn_lane_reserve(nn_lane *lane, size_t rows);

nninfer_status nn_lane_queue(nn_lane *lane, bool profiling, nn_queue **queue);

/* Gives the slices to come these run-time sizes. At first they are the full ones. */
void nn_lane_set_sizes(nn_lane *lane, const int32_t *sizes);

/* Gives the first kernel its input as an argument, if it takes that. With no bytes, it reads the
 * input's buffer. */
nninfer_status nn_lane_set_inline_input(nn_lane *lane, const void *input, size_t bytes);

/* Settles whether the commands to come on the plain queue get events. One costs NVIDIA's driver
 * about as much as its dispatch. There a command can fail only for want of memory, behind an event
 * of the caller's, or with the whole context, which a wait tells. */
static inline void nn_lane_watch(nn_lane *lane) {
    lane->queues[0].unwatched =
        lane->compiled->context->device->halts_on_fault && !lane->shared && lane->proven;
}

/* What the kernels need of the address of a port's memory. */
size_t nn_lane_alignment(const nn_lane *lane, size_t port);

/* Points the kernels at these buffers for the ports. */
void nn_lane_bind(nn_lane *lane, const cl_mem *ports);

/* Enqueues every dispatch, for rows that start at `first_row` of the ports' buffers. */
nninfer_status nn_lane_launch(nn_lane *lane, bool profiling, size_t first_row, size_t rows);

nninfer_status nn_lane_wait(const nn_lane *lane, nn_queue *queue);

/* Once the queue has finished: fails if a kernel met bad data, or that was not read back. */
nninfer_status nn_lane_check_fault(nn_lane *lane, const nninfer_graph *graph);

/* Waits for whatever is under way, and forgets it. */
void nn_lane_abandon(nn_lane *lane);

/* guard.c: see nn_overrides. */
nninfer_status nn_guard_arm(nn_lane *lane, nn_queue *queue);
nninfer_status nn_guard_check(nn_lane *lane, nn_queue *queue);

enum { NN_GUARD_BYTES = 4096, NN_POISON = 0xFF /* a NaN, when four make a float */ };

#endif
