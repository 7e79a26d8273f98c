/* The least that any OpenCL program does: open DEVICE and run one kernel, whose binary is kept in
 * CACHE_FILE. With `stay`, it then says "ready" and waits for its input to end. */
#include "tools/bench/plain_cl.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static cl_program compile_and_save(const plain_cl *cl, const char *path) {
    cl_program program = plain_cl_compile(cl, "kernel void one(global int *x) { *x = 1; }", "");
    size_t bytes;
    CL_CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL));
    void *binary = bench_allocate(bytes);
    CL_CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    bench_write(path, binary, bytes);
    free(binary);
    return program;
}

static cl_program load(const plain_cl *cl, const char *path) {
    size_t bytes;
    unsigned char *binary = bench_read(path, &bytes);
    cl_int status;
    cl_program program = clCreateProgramWithBinary(
        cl->context, 1, &cl->device, &bytes, (const unsigned char *[]){binary}, NULL, &status);
    CL_CHECK(status);
    CL_CHECK(clBuildProgram(program, 1, &cl->device, "", NULL, NULL));
    free(binary);
    return program;
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4)
        bench_die("usage: bare_start DEVICE CACHE_FILE [stay]");
    plain_cl cl = plain_cl_open(bench_parse_size(argv[1]));
    bool cached = access(argv[2], R_OK) == 0;
    cl_program program = cached ? load(&cl, argv[2]) : compile_and_save(&cl, argv[2]);
    cl_int result = 0;
    cl_mem buffer = plain_cl_buffer(&cl, &result, sizeof result);
    cl_kernel kernel = plain_cl_kernel(program, "one", &buffer, 1);
    size_t one = 1;
    CL_CHECK(clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    CL_CHECK(
        clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    if (argc == 4 && puts("ready") >= 0 && fflush(stdout) == 0)
        (void)getchar();
    return result == 1 ? 0 : 1;
}
