/* Waits that leave the core free, where a driver's own would spin. */
#ifndef NN_OPENCL_SLEEP_H
#define NN_OPENCL_SLEEP_H

#include "core/opencl/queue.h"

nninfer_status nn_queue_sleep(nn_queue *queue);
nninfer_status nn_event_sleep(const nn_queue *queue, cl_event event);

#endif
