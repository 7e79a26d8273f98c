/* The one place where a call's progress events are made. */
#ifndef NN_RUNTIME_PROGRESS_H
#define NN_RUNTIME_PROGRESS_H

#include "core/runtime/executor.h"

/* Runs a whole call between its START and DONE events. It is an nn_task, for an nn_executor. */
nninfer_status nn_execute(void *executor, const nn_call *call);

/* Fills in what an executor knows of one layer: `dispatch`, `fused` and the times. */
typedef nninfer_status (*nn_layer_timer)(const void *user, size_t layer, nninfer_event *event);

/* A LAYER event for each layer that runs. `device` is NULL for the reference. */
nninfer_status nn_report_layers(const nn_call *call, size_t rows_done,
                                const nninfer_device_info *device, nn_layer_timer timer,
                                const void *user);

#endif
