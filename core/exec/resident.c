/* A session's calls to its crew, and what becomes of those that the crew cannot serve. */
#include "core/exec/resident.h"

#include "core/base/error.h"
#include "core/os/clock.h"

/* Each try on a full device costs a call the idle limit. */
enum { RETRY_AFTER_NS = 1000000000 };

const char *nn_resident_refusal(const nn_resident *resident, size_t rows) {
    const nn_residence *residence = resident->residence;
    if (!residence)
        return "none was asked for";
    if (residence->refusal)
        return residence->refusal;
    if (rows > residence->max_rows)
        return "a dispatch is faster for so many rows";
    if (resident->resume_ns && nn_now_ns() < resident->resume_ns)
        return "other work leaves the device too few units";
    return NULL;
}

/* A crew keeps the host spinning, and knows nothing of the caller's queue or of guards. */
static bool may_rival(const nn_engine *engine, const nn_compiled *compiled) {
    const nn_overrides *overrides = &engine->overrides;
    return compiled && compiled->rows == 1 && !engine->strategy && !engine->queue &&
           engine->waiting == NNINFER_WAIT_FASTEST &&
           (overrides->crew_groups || (compiled->context->device->info.kind != NNINFER_DEVICE_CPU &&
                                       !overrides->guard && !overrides->watched_count));
}

static nninfer_status set_up(nn_resident *resident, nn_engine *engine, const nn_compiled *rival,
                             const nn_listener *listener) {
    const nn_residence *residence = NULL;
    NN_TRY(nn_engine_residence(engine, rival, listener, &residence));
    nninfer_status status = residence->refusal ? NNINFER_OK
                                               : nn_mailbox_open(&resident->box, &residence->crew,
                                                                 residence->crew.stays);
    if (status == NNINFER_OK)
        resident->residence = residence;
    else
        nn_mailbox_close(&resident->box);
    return status;
}

nninfer_status nn_resident_prepare(nn_resident *resident, nn_engine *engine,
                                   const nn_compiled *compiled, const nn_listener *listener) {
    if (resident->residence || !(engine->resident || may_rival(engine, compiled)))
        return NNINFER_OK;
    nn_begin_making_way();
    nninfer_status status = set_up(resident, engine, engine->resident ? NULL : compiled, listener);
    nn_end_making_way();
    return status;
}

/* There is no dispatch to time, so the layers have no times. */
static nninfer_status report(const nn_call *call, const nninfer_device_info *device) {
    const nninfer_graph *graph = call->graph;
    nninfer_event event = {.kind = NNINFER_EVENT_START,
                           .name = device->name,
                           .count = nn_live_layers(graph),
                           .rows = call->rows};
    NN_TRY(nn_notify(call->listener, event));
    event.rows_done = call->rows;
    nninfer_event layer = event;
    layer.kind = NNINFER_EVENT_LAYER;
    layer.fused = true;
    layer.device = device;
    for (size_t i = 0; i < graph->layer_count; i++) {
        if (!graph->layers[i].last)
            continue;
        layer.name = graph->layers[i].name;
        NN_TRY(nn_notify(call->listener, layer));
        layer.index++;
    }
    event.kind = NNINFER_EVENT_DONE;
    (void)nn_notify(call->listener, event); /* there is nothing left to cancel */
    return NNINFER_OK;
}

static nninfer_status run_rows(nn_resident *resident, const nn_call *call, nn_answer *answer) {
    for (size_t row = 0; row < call->rows && *answer == NN_ANSWERED; row++) {
        NN_TRY(nn_check_cancelled(call));
        NN_TRY(nn_mailbox_call(&resident->box, call->ports, row, answer));
    }
    if (*answer == NN_UNANSWERED) {
        resident->missed_calls++;
        resident->resume_ns = nn_now_ns() + RETRY_AFTER_NS;
        nn_log(&resident->box.crew->context->logger, NNINFER_LOG_WARNING,
               "calls are dispatched for a second: %s", nn_resident_refusal(resident, 1));
    }
    return NNINFER_OK;
}

nninfer_status nn_resident_run(nn_resident *resident, const nn_call *call, bool *served) {
    const nn_built_crew *crew = resident->box.crew;
    *served = false;
    /* Where dispatches are allowed, a listener gets their times. */
    if (call->rows == 0 || (call->listener->function && !crew->stays))
        return NNINFER_OK;
    nn_answer answer = NN_UNANSWERED;
    if (!nn_resident_refusal(resident, call->rows)) {
        answer = NN_ANSWERED;
        NN_TRY(run_rows(resident, call, &answer));
    }
    /* A dispatch meets a fault again, and describes it. On a CPU it needs every core. */
    const nninfer_device_info *device = &crew->context->device->info;
    if (answer != NN_ANSWERED)
        return device->kind == NNINFER_DEVICE_CPU ? nn_mailbox_stop(&resident->box) : NNINFER_OK;
    *served = true;
    resident->rows += call->rows;
    return call->listener->function ? report(call, device) : NNINFER_OK;
}

void nn_resident_close(nn_resident *resident) {
    if (!nn_forked())
        nn_mailbox_close(&resident->box);
}
