#include "core/runtime/multi/balance.h"

#include <math.h>

/* The others aim to finish a little early, since the leader takes time to wake if it must wait. */
static const double HELPER_MARGIN = 0.95;
static const double SHARE_RATE = 0.3, LEAST_GAIN = 1.03;
/* One slow round moves a way's figure by a sixteenth at most. */
static const double TIME_RATE = 0.125, MAX_SLOWDOWN = 1.5;
enum { PERIOD_ROUNDS = 128, RETRY_ROUNDS = 4 };

static void scale(nn_balance *balance, double factor) {
    for (size_t i = 0; i < balance->count; i++)
        balance->shares[i] *= factor;
}

void nn_balance_add(nn_balance *balance, double share) {
    scale(balance, 1 - share);
    balance->shares[balance->count++] = share;
}

void nn_balance_drop(nn_balance *balance) {
    balance->count--;
    scale(balance, 1 / (1 - balance->shares[balance->count]));
}

void nn_balance_split(const nn_balance *balance, size_t rows, size_t *parts) {
    size_t spare = rows - balance->count;
    parts[0] = rows;
    for (size_t i = 1; i < balance->count; i++) {
        parts[i] = 1 + (size_t)((double)spare * balance->shares[i]);
        parts[0] -= parts[i];
    }
}

void nn_balance_adjust(nn_balance *balance, const size_t *parts, const double *times_ns) {
    double rates[NN_MAX_DEVICES], total = 0;
    for (size_t i = 0; i < balance->count; i++) {
        rates[i] = (double)parts[i] / (times_ns[i] + 1) * (i ? HELPER_MARGIN : 1);
        total += rates[i];
    }
    for (size_t i = 0; i < balance->count; i++)
        balance->shares[i] += SHARE_RATE * (rates[i] / total - balance->shares[i]);
}

nn_way nn_balance_best(const nn_balance *balance) {
    const double *row_ns = balance->row_ns;
    nn_way alone = row_ns[NN_RUNNER_UP] > 0 && row_ns[NN_RUNNER_UP] < row_ns[NN_ALONE]
                       ? NN_RUNNER_UP
                       : NN_ALONE;
    return row_ns[NN_SHARED] > 0 && row_ns[NN_SHARED] * LEAST_GAIN < row_ns[alone] ? NN_SHARED
                                                                                   : alone;
}

/* Which round of a retry is next; negative if none is under way. */
static int retry_round(const nn_balance *balance) {
    return (int)(balance->rounds % PERIOD_ROUNDS) - (PERIOD_ROUNDS - RETRY_ROUNDS);
}

nn_way nn_balance_next(const nn_balance *balance) {
    return retry_round(balance) < 0 ? nn_balance_best(balance) : balance->retried;
}

/* The ways other than the best take turns. */
static nn_way way_to_retry(const nn_balance *balance) {
    nn_way best = nn_balance_best(balance);
    for (int step = 1; step <= NN_WAYS; step++) {
        nn_way way = (nn_way)(((int)balance->retried + step) % NN_WAYS);
        if (way != best && balance->row_ns[way] > 0)
            return way;
    }
    return best;
}

void nn_balance_record(nn_balance *balance, double row_ns) {
    double *figure = &balance->row_ns[nn_balance_next(balance)];
    int retry = retry_round(balance);
    if (retry < 0)
        *figure += TIME_RATE * (fmin(row_ns, MAX_SLOWDOWN * *figure) - *figure);
    else if (retry > 0) /* a mean in place of the stale figure; the first round only warms up */
        *figure += (row_ns - *figure) / retry;
    balance->rounds++;
    if (retry_round(balance) == 0)
        balance->retried = way_to_retry(balance);
}
