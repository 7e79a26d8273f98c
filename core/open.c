/* The simple case, which joins the loaders to the executor. */
#include "core/base/api.h"
#include "core/base/error.h"

nninfer_status nninfer_open(const char *path, const nninfer_options *given,
                            nninfer_session **session) {
    if (session)
        *session = NULL;
    nninfer_options options;
    NN_TRY(nn_read_options(&options, sizeof options, given));
    nninfer_model_options load = {
        .size = sizeof load, .listener = options.listener, .user = options.user};
    nninfer_model *model = NULL;
    NN_TRY(nninfer_model_load(path, &load, &model));
    nninfer_status status = nninfer_open_model(model, given, session);
    nninfer_model_release(model);
    return status;
}
