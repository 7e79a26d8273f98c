/* Waits that leave the core to others, where a driver's own would spin or be slow to wake. */
#ifndef NN_OPENCL_SLEEP_H
#define NN_OPENCL_SLEEP_H

#include "core/opencl/queue.h"

nninfer_status nn_queue_sleep(nn_queue *queue);
nninfer_status nn_event_sleep(const nn_queue *queue, cl_event event);

/* nn_queue_finish, for a driver whose threads share the caller's cores. Such a wait would put the
 * caller to sleep, and waking it takes as long as small work. So for `ns` it only yields. */
nninfer_status nn_queue_yield(nn_queue *queue, uint64_t ns);

#endif
