#include "core/runtime/progress.h"

static nninfer_event event_of(nninfer_event_kind kind, const nn_call *call, size_t rows_done) {
    nninfer_event event = {.kind = kind, .rows_done = rows_done, .rows = call->rows};
    for (size_t i = 0; i < call->graph->layer_count; i++)
        event.count += call->graph->layers[i].last != NULL;
    return event;
}

static nninfer_status report_call(const nn_executor *executor, const nn_call *call, bool done) {
    nninfer_event event = done ? event_of(NNINFER_EVENT_DONE, call, call->rows)
                               : event_of(NNINFER_EVENT_START, call, 0);
    event.name = executor->device_name;
    return nn_notify(call->listener, event);
}

nninfer_status nn_execute(void *executor, const nn_call *call) {
    nn_executor *own = executor;
    if (!call->listener->function)
        return own->run(own, call);
    NN_TRY(report_call(own, call, false));
    NN_TRY(own->run(own, call));
    (void)report_call(own, call, true); /* there is nothing left to cancel */
    return NNINFER_OK;
}

nninfer_status nn_report_layers(const nn_call *call, size_t rows_done,
                                const nninfer_device_info *device, nn_layer_timer timer,
                                const void *user) {
    nninfer_event blank = event_of(NNINFER_EVENT_LAYER, call, rows_done);
    blank.device = device;
    for (size_t i = 0; i < call->graph->layer_count; i++) {
        if (!call->graph->layers[i].last)
            continue;
        nninfer_event event = blank;
        event.name = call->graph->layers[i].name;
        NN_TRY(timer(user, i, &event));
        NN_TRY(nn_notify(call->listener, event));
        blank.index++;
    }
    return NNINFER_OK;
}
