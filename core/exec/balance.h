/* How a call's rows are divided among devices, from the times of earlier calls. It is arithmetic
 * alone. Device 0 leads: it is the fastest by itself. */
#ifndef NN_EXEC_BALANCE_H
#define NN_EXEC_BALANCE_H

#include "core/device/device.h"

typedef struct {
    size_t count;
    double shares[NN_MAX_DEVICES]; /* they sum to 1 */
    double alone_ns, shared_ns;    /* for a row, on the leader and on all */
    unsigned rounds;
} nn_balance;

/* Adds a device that gets this fraction of the rows, or drops the last one added. */
void nn_balance_add(nn_balance *balance, double share);
void nn_balance_drop(nn_balance *balance);

/* Gives every device at least a row, of `rows` that are at least as many as the devices. */
void nn_balance_split(const nn_balance *balance, size_t rows, size_t *parts);

/* Moves the shares towards those with which the devices would have finished together. */
void nn_balance_adjust(nn_balance *balance, const size_t *parts, const double *times_ns);

/* Whether sharing measures faster, and whether the next round is to be shared: now and then one
 * goes the slower way, to see if it still is. */
bool nn_balance_pays(const nn_balance *balance);
bool nn_balance_shares_next(const nn_balance *balance);

/* Records the time for a row of a round that went as nn_balance_shares_next said. */
void nn_balance_record(nn_balance *balance, double row_ns);

#endif
