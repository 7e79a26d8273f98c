/* A monotonic clock. */
#ifndef NN_OS_CLOCK_H
#define NN_OS_CLOCK_H

#include <stdint.h>

uint64_t nn_now_ns(void);

/* A signal may end it early. */
void nn_sleep_ns(uint64_t ns);

#endif
