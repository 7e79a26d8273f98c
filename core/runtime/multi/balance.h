/* How a call's rows are divided among devices, from the times of earlier calls. It is arithmetic
 * alone. Device 0 leads: it was the fastest by itself. */
#ifndef NN_RUNTIME_MULTI_BALANCE_H
#define NN_RUNTIME_MULTI_BALANCE_H

#include "core/opencl/opencl.h"

typedef enum {
    NN_ALONE,     /* the leader takes every row */
    NN_RUNNER_UP, /* a device that was nearly as fast does */
    NN_SHARED,
    NN_WAYS
} nn_way;

typedef struct {
    size_t count;
    double shares[NN_MAX_DEVICES]; /* they sum to 1 */
    double row_ns[NN_WAYS];        /* 0 for a way that there is not */
    unsigned rounds;
    nn_way retried; /* last, or at present */
} nn_balance;

/* Adds a device that gets this fraction of the rows, or drops the last one added. */
void nn_balance_add(nn_balance *balance, double share);
void nn_balance_drop(nn_balance *balance);

/* Gives every device at least a row, of `rows` that are at least as many as the devices. */
void nn_balance_split(const nn_balance *balance, size_t rows, size_t *parts);

/* Moves the shares towards those with which the devices would have finished together. */
void nn_balance_adjust(nn_balance *balance, const size_t *parts, const double *times_ns);

/* The way that measures fastest, and that of the next round: now and then a few rounds go another
 * way, to see if it is still slower. */
nn_way nn_balance_best(const nn_balance *balance);
nn_way nn_balance_next(const nn_balance *balance);

/* Records the time for a row of a round that went as nn_balance_next said. */
void nn_balance_record(nn_balance *balance, double row_ns);

#endif
