#include "tools/bench/plain_cl.h"

#include <stdlib.h>

enum { MAX_LISTED = 64 };

void plain_cl_check(int status, const char *file, int line) {
    if (status != CL_SUCCESS)
        bench_die("%s:%d: OpenCL error %d", file, line, status);
}

cl_device_id plain_cl_device(size_t index) {
    cl_platform_id platforms[MAX_LISTED];
    cl_uint platform_count;
    if (clGetPlatformIDs(MAX_LISTED, platforms, &platform_count) != CL_SUCCESS)
        return NULL;
    for (cl_uint i = 0; i < platform_count && i < MAX_LISTED; i++) {
        cl_device_id devices[MAX_LISTED];
        cl_uint count;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_LISTED, devices, &count))
            continue;
        if (index < count && index < MAX_LISTED)
            return devices[index];
        index -= count;
    }
    return NULL;
}

plain_cl plain_cl_open(size_t index) {
    plain_cl cl = {.device = plain_cl_device(index)};
    if (!cl.device)
        bench_die("there is no OpenCL device %zu", index);
    cl_int status;
    cl.context = clCreateContext(NULL, 1, &cl.device, NULL, NULL, &status);
    CL_CHECK(status);
    cl.queue = clCreateCommandQueue(cl.context, cl.device, 0, &status);
    CL_CHECK(status);
    return cl;
}

cl_program plain_cl_compile(const plain_cl *cl, const char *source, const char *options) {
    cl_int status;
    cl_program program = clCreateProgramWithSource(cl->context, 1, &source, NULL, &status);
    CL_CHECK(status);
    if (clBuildProgram(program, 1, &cl->device, options, NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        bench_die("a kernel does not build: %s", log);
    }
    return program;
}

cl_kernel plain_cl_kernel(cl_program program, const char *name, const cl_mem *buffers,
                          cl_uint count) {
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    CL_CHECK(status);
    for (cl_uint i = 0; i < count; i++)
        CL_CHECK(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    return kernel;
}

cl_mem plain_cl_buffer(const plain_cl *cl, const void *data, size_t bytes) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(cl->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    CL_CHECK(status);
    void *zeros = data ? NULL : calloc(1, bytes);
    CL_CHECK(clEnqueueWriteBuffer(cl->queue, buffer, CL_TRUE, 0, bytes, data ? data : zeros, 0,
                                  NULL, NULL));
    free(zeros);
    return buffer;
}
