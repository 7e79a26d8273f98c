/* One state of all a session's streams. A step reads it from one memory and writes the next to
 * another, or to the end of a history, so until the commit nothing has changed. */
#ifndef NN_RUNTIME_STATE_SLOT_H
#define NN_RUNTIME_STATE_SLOT_H

#include "core/ir/state.h"
#include "core/runtime/state/memory.h"

typedef struct {
    nninfer_port port; /* with the shape of one stream's */
    nn_rows rows;      /* with no memory, it is all zeros */
    nn_history_shape order;
} nn_contents;

/* Start from {0} and a port. It must not move. */
typedef struct {
    nn_contents now, next;
    nn_memory memories[2];
    bool sized;    /* its shape was set or computed, and is no longer the initial one */
    bool enqueued; /* its queue may still hold a step */
} nn_slot;

/* What the executor of a step needs of a state. */
typedef struct {
    nn_home home;
    nn_history_shape order;
    size_t input_bytes, output_bytes; /* of a row, with any padding */
    size_t skipped_bytes;             /* of the output, before the next state */
    size_t alignment;
    bool extends; /* the output may be where the input is */
    bool enqueues;
} nn_slot_use;

void nn_slot_free(nn_slot *slot);

static inline size_t nn_contents_bytes(const nn_contents *contents) {
    return contents->port.elements * nn_type_size(contents->port.type);
}

/* Makes it zeros of this shape. It keeps its memory. */
void nn_slot_clear(nn_slot *slot, const nninfer_shape *shape);

/* For a slot of zeros: allocates what such steps need. */
nninfer_status nn_slot_reserve(nn_slot *slot, const nn_slot_use *use, size_t streams);

/* Moves the state if it does not lie as the step needs, and sets `next`. The step's output starts
 * `skipped_bytes` before that. */
nninfer_status nn_slot_begin(nn_slot *slot, const nn_slot_use *use, size_t streams,
                             const nninfer_shape *next);

/* For a step on the host whose output's shape was not known: takes one stream's, in their order. */
nninfer_status nn_slot_receive(nn_slot *slot, size_t stream, size_t streams,
                               const nninfer_shape *next, const void *data);

static inline void nn_slot_commit(nn_slot *slot) {
    slot->now = slot->next;
    slot->sized = true;
}

/* `data` has `count` streams from `first` on, in the order that callers know. */
nninfer_status nn_slot_read(const nn_slot *slot, size_t first, size_t count, void *data);
nninfer_status nn_slot_write(nn_slot *slot, size_t streams, size_t first, size_t count,
                             const void *data);

#endif
