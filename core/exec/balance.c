#include "core/exec/balance.h"

/* The others aim to finish a little early, since the leader takes time to wake if it must wait. */
static const double HELPER_MARGIN = 0.95;
static const double LEARNING_RATE = 0.3, LEAST_GAIN = 1.03;
enum { ROUNDS_BETWEEN_RETRIES = 64 };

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
        balance->shares[i] += LEARNING_RATE * (rates[i] / total - balance->shares[i]);
}

bool nn_balance_pays(const nn_balance *balance) {
    return balance->count > 1 && balance->shared_ns * LEAST_GAIN < balance->alone_ns;
}

static bool is_retry(const nn_balance *balance) {
    return balance->rounds % ROUNDS_BETWEEN_RETRIES == ROUNDS_BETWEEN_RETRIES - 1;
}

bool nn_balance_shares_next(const nn_balance *balance) {
    return nn_balance_pays(balance) != is_retry(balance);
}

void nn_balance_record(nn_balance *balance, double row_ns) {
    double *figure = nn_balance_shares_next(balance) ? &balance->shared_ns : &balance->alone_ns;
    *figure += (is_retry(balance) ? 1 : LEARNING_RATE) * (row_ns - *figure); /* else it is stale */
    balance->rounds++;
}
