/* The checks that every public call starts with. */
#ifndef NN_API_CHECKS_H
#define NN_API_CHECKS_H

#include "nninfer/nninfer.h"

/* OpenCL does not survive a fork. Nothing below the public calls asks again. */
bool nn_lost_to_fork(const nninfer_session *session);

/* Each check includes those before it. The session is not NULL, nor busy with a submitted run; its
 * devices were not lost to a fork; it has no open sizes left; and it can run without its caller's
 * thread, which reading sizes back needs. */
nninfer_status nn_check_idle(const nninfer_session *session);
nninfer_status nn_check_alive(const nninfer_session *session);
nninfer_status nn_check_ready(const nninfer_session *session);
nninfer_status nn_check_unattended(const nninfer_session *session);

/* `kind` is "input" or "output". */
nninfer_status nn_check_count(const char *kind, size_t given, size_t wanted, const void *array);

#endif
