/* With no arguments, lists the OpenCL devices: kind, compute units and name.
 * With DEVICE BYTES..., prints that device's dispatch cost in microseconds, its floating-point
 * operations per microsecond (plain, then on tensor cores in tf32 and in f16, or 0), and the bytes
 * it reads per microsecond from a buffer of each size. */
#include "tools/bench/ceilings.cl.h"
#include "tools/bench/plain_cl.h"

#include <stdio.h>

enum { CHAINS = 12, DISPATCHES = 501, TRIES = 7, LONG_ENOUGH_US = 10000 };
enum { GPU_GROUP = 256, GPU_GROUPS_PER_UNIT = 8, MIN_GPU_GROUPS = 64, CPU_SHARE_BYTES = 256 };
enum { NV_COMPUTE_CAPABILITY_MAJOR = 0x4000 };

typedef struct {
    char name[256];
    bool is_gpu, has_tensor_cores;
    cl_uint units, width;
} description;

typedef struct {
    plain_cl cl;
    description device;
    cl_program program;
    cl_mem out;
    size_t global, local;
} probe;

static description describe(cl_device_id id) {
    description d = {0};
    cl_device_type type;
    CL_CHECK(clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof d.name, d.name, NULL));
    CL_CHECK(clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    CL_CHECK(clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof d.units, &d.units, NULL));
    CL_CHECK(
        clGetDeviceInfo(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof d.width, &d.width, NULL));
    d.is_gpu = !(type & CL_DEVICE_TYPE_CPU);
    cl_uint capability = 0; /* other drivers refuse the query */
    clGetDeviceInfo(id, NV_COMPUTE_CAPABILITY_MAJOR, sizeof capability, &capability, NULL);
    d.has_tensor_cores = capability >= 8;
    return d;
}

static probe open_probe(size_t index) {
    probe p = {.cl = plain_cl_open(index)};
    p.device = describe(p.cl.device);
    p.local = p.device.is_gpu ? GPU_GROUP : 1;
    size_t groups = (size_t)p.device.units * (p.device.is_gpu ? GPU_GROUPS_PER_UNIT : 1);
    p.global = p.local * (p.device.is_gpu && groups < MIN_GPU_GROUPS ? MIN_GPU_GROUPS : groups);
    char options[128];
    /* "%.0u" prints nothing for 0, which names the scalar type. */
    snprintf(options, sizeof options,
             "-DVECTOR=float%.0u -DCHAINS=%d -DCOOPERATE=%d -DTENSOR_CORES=%d",
             p.device.width > 1 ? p.device.width : 0, CHAINS, p.device.is_gpu,
             p.device.has_tensor_cores);
    p.program = plain_cl_compile(&p.cl, ceilings_cl, options);
    p.out = plain_cl_buffer(&p.cl, NULL, (p.global + 1) * sizeof(cl_float16));
    return p;
}

static double time_kernel(const probe *p, cl_kernel kernel, size_t global, size_t local,
                          cl_uint launches) {
    double start = bench_now_us();
    for (cl_uint i = 0; i < launches; i++)
        CL_CHECK(
            clEnqueueNDRangeKernel(p->cl.queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CL_CHECK(clFinish(p->cl.queue));
    return bench_now_us() - start;
}

static double dispatch_us(const probe *p) {
    cl_kernel kernel = plain_cl_kernel(p->program, "idle", &p->out, 1);
    double samples[DISPATCHES];
    for (int i = 0; i < DISPATCHES; i++)
        samples[i] = time_kernel(p, kernel, 1, 1, 1);
    return bench_median(samples, DISPATCHES);
}

/* The best rate of a kernel's outer loop, or else of its launches. The count grows until the wait
 * is lost in it. */
static double repeats_per_us(const probe *p, cl_kernel kernel, cl_uint count_argument, bool loops) {
    double best = 0;
    cl_uint repeats = 1;
    for (int tries = 0; tries < TRIES;) {
        CL_CHECK(clSetKernelArg(kernel, count_argument, sizeof repeats, &repeats));
        double us = time_kernel(p, kernel, p->global, p->local, loops ? 1 : repeats);
        best = repeats / us > best ? repeats / us : best;
        if (us < LONG_ENOUGH_US && repeats < 1U << 30)
            repeats *= 2;
        else
            tries++;
    }
    return best;
}

static double flops_per_us(const probe *p) {
    cl_kernel kernel = plain_cl_kernel(p->program, "multiply_add", &p->out, 1);
    return repeats_per_us(p, kernel, 1, true) * 2 * CHAINS * p->device.width * (double)p->global;
}

/* A warp of 32 multiplies 16 by `depth` by 8. */
static double tensor_flops_per_us(const probe *p, const char *name, int depth) {
    if (!p->device.has_tensor_cores)
        return 0;
    cl_kernel kernel = plain_cl_kernel(p->program, name, &p->out, 1);
    return repeats_per_us(p, kernel, 1, true) * 2 * CHAINS * (16 * depth * 8) * (double)p->global /
           32;
}

static double bytes_per_us(const probe *p, size_t wanted) {
    size_t step = (size_t)CPU_SHARE_BYTES * (p->device.is_gpu ? 1 : p->global);
    cl_uint bytes = (cl_uint)((wanted + step - 1) / step * step);
    cl_mem buffers[] = {p->out, plain_cl_buffer(&p->cl, NULL, bytes)};
    cl_kernel kernel = plain_cl_kernel(p->program, "read_all", buffers, 2);
    CL_CHECK(clSetKernelArg(kernel, 3, sizeof bytes, &bytes));
    double rate = repeats_per_us(p, kernel, 2, !p->device.is_gpu) * bytes;
    clReleaseKernel(kernel);
    clReleaseMemObject(buffers[1]);
    return rate;
}

int main(int argc, char **argv) {
    if (argc == 1) {
        for (size_t i = 0; plain_cl_device(i); i++) {
            description d = describe(plain_cl_device(i));
            printf("%s %u %s\n", d.is_gpu ? "gpu" : "cpu", d.units, d.name);
        }
        return 0;
    }
    probe p = open_probe(bench_parse_size(argv[1]));
    printf("%g\n", dispatch_us(&p));
    printf("%g\n", flops_per_us(&p));
    printf("%g\n", tensor_flops_per_us(&p, "multiply_tf32", 8));
    printf("%g\n", tensor_flops_per_us(&p, "multiply_f16", 16));
    for (int i = 2; i < argc; i++)
        printf("%g\n", bytes_per_us(&p, bench_parse_size(argv[i])));
    return 0;
}
