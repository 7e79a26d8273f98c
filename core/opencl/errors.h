/* OpenCL's error codes as statuses and messages. */
#ifndef NN_OPENCL_ERRORS_H
#define NN_OPENCL_ERRORS_H

#include "nninfer/opencl.h"

nninfer_status nn_cl_check(cl_int code, const char *doing);

/* For an event's negative status. */
nninfer_status nn_cl_fail_command(cl_int state);

#endif
