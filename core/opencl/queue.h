/* Command queues and their events. */
#ifndef NN_OPENCL_QUEUE_H
#define NN_OPENCL_QUEUE_H

#include "core/opencl/context.h"

nninfer_status nn_queue_create(const nn_context *context, bool profiling, cl_command_queue *queue);

nninfer_status nn_queue_query(cl_command_queue queue, cl_command_queue_info what, size_t size,
                              void *value);

/* A caller's queue must be in order, and have the context and device of any `like`. */
nninfer_status nn_queue_check(cl_command_queue queue, cl_command_queue like);

/* Sets `*retained` only if there is a queue, and it succeeds. */
nninfer_status nn_queue_retain(cl_command_queue queue, cl_command_queue *retained);
void nn_queue_release(cl_command_queue queue);

enum { NN_MAX_WATCHED = 256 };

/* One thread's use of a queue: it keeps the event of each command, until it has been checked. Start
 * from {handle}, and end by collecting, finishing or draining. */
typedef struct {
    cl_command_queue handle;
    bool unwatched; /* commands get no event: something else will tell, or nobody will ask */
    size_t count;
    size_t left; /* the first so many: see nn_queue_leave */
    cl_event events[NN_MAX_WATCHED];
} nn_queue;

/* Every command is enqueued with this for its event, and its code then goes to nn_queue_add. */
static inline cl_event *nn_queue_slot(nn_queue *queue) {
    return queue->unwatched ? NULL : &queue->events[queue->count];
}
nninfer_status nn_queue_add(nn_queue *queue, cl_int code, const char *doing);

/* A reference to the last command's event. */
nninfer_status nn_queue_last(const nn_queue *queue, cl_event *event);

/* Later commands wait for these events. */
nninfer_status nn_queue_await(nn_queue *queue, cl_uint count, const cl_event *events);

/* An event for the end of all that is in the queue. It fails if a watched command does. */
nninfer_status nn_queue_mark(const nn_queue *queue, cl_event *event);

nninfer_status nn_queue_flush(const nn_queue *queue);

/* Leaves the commands so far to run on. How they end is no concern of later calls. */
void nn_queue_leave(nn_queue *queue);

/* Releases the events without waiting, and fails if a command has. */
nninfer_status nn_queue_collect(nn_queue *queue);

/* These wait first. Draining keeps the error message, and is how a queue ends after a failure. */
nninfer_status nn_queue_finish(nn_queue *queue);
void nn_queue_drain(nn_queue *queue);
nninfer_status nn_queue_end(nn_queue *queue, nninfer_status status);

/* Fails if the command has. */
nninfer_status nn_event_poll(cl_event event, bool *ended);

/* Waits for a command of a profiling queue. */
nninfer_status nn_event_times(cl_event event, uint64_t *start_ns, uint64_t *end_ns);
void nn_event_release(cl_event *event);

#endif
