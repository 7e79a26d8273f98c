/* Plain OpenCL for the programs that do not go through libnninfer. Any failure ends the program. */
#ifndef BENCH_PLAIN_CL_H
#define BENCH_PLAIN_CL_H

#include "tools/bench/harness.h"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#define CL_CHECK(status) plain_cl_check((status), __FILE__, __LINE__)
void plain_cl_check(int status, const char *file, int line);

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} plain_cl;

/* Counts through every platform's devices. NULL past the end. */
cl_device_id plain_cl_device(size_t index);

plain_cl plain_cl_open(size_t index);
cl_program plain_cl_compile(const plain_cl *cl, const char *source, const char *options);

/* `buffers` become the first arguments. */
cl_kernel plain_cl_kernel(cl_program program, const char *name, const cl_mem *buffers,
                          cl_uint count);

/* Holds a copy of `data`, or zeros if that is NULL. */
cl_mem plain_cl_buffer(const plain_cl *cl, const void *data, size_t bytes);

#endif
