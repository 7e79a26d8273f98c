/* The host's side of a crew: it starts the kernel, posts a row, and watches for the answer. */
#ifndef NN_EXEC_MAILBOX_H
#define NN_EXEC_MAILBOX_H

#include "core/codegen/crew.h"
#include "core/exec/bind.h"

#include <stdatomic.h>

/* A kernel leaves after this long without a call, and is replaced at the first call after its
 * life. Their sum is far below the two seconds of the strictest display watchdog. */
enum { NN_IDLE_NS = 50000000, NN_LIFE_NS = 250000000 };

/* 32 bits of data below their call's tag; see crew.h. */
typedef _Atomic uint64_t nn_word;

static inline uint64_t nn_peek(const nn_word *at) {
    return atomic_load_explicit(at, memory_order_relaxed);
}

static inline uint32_t nn_tag_of(uint64_t bits) { return (uint32_t)(bits >> 32); }

static inline void nn_put(nn_word *at, uint32_t bits, uint32_t tag) {
    atomic_store_explicit(at, (uint64_t)tag << 32 | bits, memory_order_relaxed);
}

/* A crew, built for a device. Sessions share it. */
typedef struct {
    nn_crew plan;
    const nn_steps *steps;
    const nn_context *context;
    nn_dispatch built;
    uint32_t idle_polls; /* that take NN_IDLE_NS: kernels have no clock */
    bool stays;          /* else a launch serves one call */
} nn_built_crew;

typedef struct nn_mailbox {
    struct nn_mailbox *next; /* among those that make way */
    const nn_built_crew *crew;
    nn_queue queue;
    cl_event end;           /* of the last launch, once that is overdue */
    nninfer_status failure; /* of the last launch */
    cl_kernel kernel;
    nn_host_buffer mail;
    cl_mem board;
    _Atomic uint32_t launches;
    uint32_t tag;
    uint64_t launched_ns;
    bool makes_way;
    bool running, staying; /* the last launch may not have ended; and it waits for further calls */
} nn_mailbox;

typedef enum {
    NN_ANSWERED,
    NN_FAULTED,   /* a stage met bad data */
    NN_UNANSWERED /* even a new kernel left first: its groups cannot all run now */
} nn_answer;

/* Close it even if this fails. It must not move while it is open. */
nninfer_status nn_mailbox_open(nn_mailbox *box, const nn_built_crew *crew, bool makes_way);
void nn_mailbox_close(nn_mailbox *box);

/* Runs row `row` of the ports, starting a kernel if none is there. */
nninfer_status nn_mailbox_call(nn_mailbox *box, void *const *ports, size_t row, nn_answer *answer);

/* Ends the kernel, if there is one. */
nninfer_status nn_mailbox_stop(nn_mailbox *box);

/* For the self-test: runs a kernel that gets no call until it has polled so many times. `found` is
 * the number of its groups that were running together. */
nninfer_status nn_mailbox_idle(nn_mailbox *box, uint32_t polls, uint64_t *ns, int64_t *found);

/* self_test.c: times a built crew's waits, and counts the groups that run together. If that is all
 * of them, it fails with NNINFER_ERROR_PLAN unless real values arrive whole. `idle_polls`, if not
 * 0, stands in for what was timed. */
nninfer_status nn_crew_self_test(nn_built_crew *crew, uint32_t idle_polls, int64_t *found);

/* A driver may wait for every kernel to end before it loads a program or frees memory. Between
 * these two calls no kernel of the process stays: each serves one call, and leaves. They nest. */
void nn_begin_making_way(void);
void nn_end_making_way(void);

#endif
