/* The host's side of a persistent kernel: it launches it, posts a row, and awaits the answer. */
#ifndef NN_RUNTIME_PERSISTENT_CHANNEL_H
#define NN_RUNTIME_PERSISTENT_CHANNEL_H

#include "core/runtime/persistent/kernel.h"

#include <stdatomic.h>

/* 32 bits of data below their call's tag; see persistent_layout.h. */
typedef _Atomic uint64_t nn_word;

static inline uint64_t nn_peek(const nn_word *at) {
    return atomic_load_explicit(at, memory_order_relaxed);
}

static inline uint32_t nn_tag_of(uint64_t bits) { return (uint32_t)(bits >> 32); }

static inline void nn_put(nn_word *at, uint32_t bits, uint32_t tag) {
    atomic_store_explicit(at, (uint64_t)tag << 32 | bits, memory_order_relaxed);
}

typedef struct nn_channel {
    struct nn_channel *next; /* among those that can be suspended */
    const nn_persistent_kernel *persistent;
    nn_queue queue;
    cl_event end;           /* of the last launch, once that is overdue */
    nninfer_status failure; /* of the last launch */
    cl_kernel kernel;
    nn_host_buffer mail;
    cl_mem board;
    _Atomic uint32_t launches;
    uint32_t tag;
    uint64_t launched_ns;
    uint64_t late_ns; /* how much longer than expected the last answer took, if that is much */
    bool suspendable;
    bool running, staying; /* the last launch may not have ended; and it waits for further calls */
} nn_channel;

typedef enum {
    NN_ANSWERED,
    NN_FAULTED,   /* a stage met bad data */
    NN_UNANSWERED /* even a new kernel left first: its groups cannot all run now */
} nn_answer;

/* Close it even if this fails. It must not move while it is open. */
nninfer_status nn_channel_open(nn_channel *channel, const nn_persistent_kernel *persistent,
                               bool suspendable);
void nn_channel_close(nn_channel *channel);

/* Runs row `row` of the ports, starting a kernel if none is there. */
nninfer_status nn_channel_call(nn_channel *channel, void *const *ports, size_t row,
                               nn_answer *answer);

/* Tells the kernel to leave, and does not wait. */
void nn_channel_dismiss(nn_channel *channel);

/* Ends the kernel, if there is one. */
nninfer_status nn_channel_stop(nn_channel *channel);

/* For the self-test: runs a kernel that gets no call until it has polled so many times. `found` is
 * the number of its groups that were running together. */
nninfer_status nn_channel_idle(nn_channel *channel, uint32_t polls, uint64_t *ns, int64_t *found);

/* A driver may wait for every kernel to end before it loads a program or frees memory. Between
 * these two calls no kernel of the process stays: each serves one call, and leaves. They nest. */
void nn_suspend_persistent(void);
void nn_resume_persistent(void);

#endif
