#include "core/api/inspect.h"

#include "core/api/internal.h"

nn_session_view nn_session_inspect(const nninfer_session *session) {
    return (nn_session_view){.settings = &session->compiler->settings,
                             .devices = &session->compiler->devices,
                             .model = session->compiler->model,
                             .specialization = session->shape->specialization,
                             .binding = session->binding,
                             .padded = nn_session_padding(session) != NULL,
                             .listener = &session->listener};
}

static nninfer_status find_batch(nn_shape_state *state, size_t rows, nn_session_path *path) {
    nn_batch_state *batch = NULL;
    NN_TRY(state->prepared ? nn_shape_state_batch(state, rows, &batch)
                           : nn_shape_state_exact(state, rows, &batch));
    const nn_dispatch_executor *single =
        batch->group ? nn_device_group_single(batch->group, rows) : NULL;
    path->group = batch->group;
    const nn_dispatch_executor *dispatch = single ? single : batch->dispatch;
    path->executable = dispatch ? dispatch->executable : NULL;
    path->row_ns = dispatch ? dispatch->streams->row_ns : NULL;
    return NNINFER_OK;
}

nninfer_status nn_session_find_path(nninfer_session *session, size_t rows, nn_session_path *path) {
    nn_shape_state *state = session->shape;
    const nn_device_list *devices = &session->compiler->devices;
    *path = (nn_session_path){0};
    if (state->prepared || devices->shares_calls)
        NN_TRY(find_batch(state, rows, path));
    else if (devices->count)
        NN_TRY(nn_shape_state_plan(state, rows, &path->executable));
    NN_TRY(nn_shape_state_persist(state, path->executable));
    path->persistent = state->persistent;
    return NNINFER_OK;
}
