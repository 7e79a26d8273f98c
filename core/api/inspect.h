/* All that explain, verify, tune and the conformance harness see of a session that is ready. */
#ifndef NN_API_INSPECT_H
#define NN_API_INSPECT_H

#include "core/runtime/multi/device_group.h"
#include "core/runtime/persistent/persistent.h"

typedef struct {
    const nn_settings *settings;
    const nn_device_list *devices;
    nninfer_model *model;                    /* as it was given */
    const nn_specialization *specialization; /* for the present shapes */
    const nn_shape_binding *binding;         /* NULL unless the model has open sizes */
    bool padded;                             /* the device holds the ports with padding */
    const nn_listener *listener;
} nn_session_view;

nn_session_view nn_session_inspect(const nninfer_session *session);

/* What calls of some size go to. Any of them may be NULL, and the first is for the reference. */
typedef struct {
    const nn_executable *executable; /* of a group, the one that runs alone or else the leader's */
    const double *row_ns;            /* its regions' measured times, as in nn_stream */
    const nn_device_group *group;
    const nn_persistent_executor *persistent;
} nn_session_path;

/* It compiles what it must, but a session that is not prepared stays so. */
nninfer_status nn_session_find_path(nninfer_session *session, size_t rows, nn_session_path *path);

#endif
