/* A model between an application's own OpenCL commands. The application's kernel makes the inputs,
 * and they never visit the host. Events join its queue to the one that it gives the model. */
#include <nninfer/opencl.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 4 };

static const char *source = "kernel void count_in_binary(global float2 *rows) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    rows[i] = (float2)(i / 2, i % 2);\n"
                            "}";

static void require(bool success, const char *problem) {
    if (!success) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static cl_kernel build_kernel(cl_context context) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(!clBuildProgram(program, 0, NULL, "", NULL, NULL), "cannot build the kernel");
    cl_kernel kernel = clCreateKernel(program, "count_in_binary", NULL);
    clReleaseProgram(program);
    return kernel;
}

int main(void) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    require(!clGetPlatformIDs(1, &platform, NULL) &&
                !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL),
            "there is no OpenCL device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue own_queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue model_queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = build_kernel(context);
    float results[ROWS];
    cl_mem input = clCreateBuffer(context, CL_MEM_READ_WRITE, 2 * sizeof results, NULL, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof results, NULL, NULL);
    require(own_queue && model_queue && kernel && input && output, "cannot set up OpenCL");

    const nninfer_options options = {.size = sizeof options, .queue = model_queue};
    nninfer_session *session = NULL;
    if (nninfer_open("models/xor.yaml", &options, &session))
        require(false, nninfer_error());

    const size_t rows = ROWS;
    cl_event made = NULL, scored = NULL;
    require(!clSetKernelArg(kernel, 0, sizeof(cl_mem), &input) &&
                !clEnqueueNDRangeKernel(own_queue, kernel, 1, NULL, &rows, NULL, 0, NULL, &made) &&
                !clFlush(own_queue),
            "cannot make the inputs");
    if (nninfer_cl_enqueue(session, &input, 1, &output, 1, rows, 1, &made, &scored))
        require(false, nninfer_error());
    require(!clFlush(model_queue) &&
                !clEnqueueReadBuffer(own_queue, output, CL_TRUE, 0, sizeof results, results, 1,
                                     &scored, NULL),
            "cannot read the results");
    printf("%g %g %g %g\n", results[0], results[1], results[2], results[3]);

    nninfer_close(session);
    clReleaseEvent(made);
    clReleaseEvent(scored);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(own_queue);
    clReleaseCommandQueue(model_queue);
    clReleaseContext(context);
    return 0;
}
