/* Host memory that the device can reach. */
#include "core/base/error.h"
#include "core/device/device.h"

#include "core/device/mapping_test.cl.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096 };

/* From NVIDIA's cl_nv_create_buffer, which Khronos's headers lack. */
typedef cl_mem(CL_API_CALL *create_buffer_nv)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *,
                                              cl_int *);
enum { NV_LOCATION_HOST = 1, NV_PINNED = 2 };

static nninfer_status keep_mapped(const nn_context *context, size_t bytes, cl_int code,
                                  nn_host_buffer *host) {
    host->mapped = true;
    NN_TRY(nn_cl_check(code, "allocating host memory"));
    host->memory = clEnqueueMapBuffer(context->queue, host->buffer, CL_TRUE,
                                      CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &code);
    return nn_cl_check(code, "mapping host memory");
}

nninfer_status nn_host_buffer_pinned(const nn_context *context, size_t bytes,
                                     nn_host_buffer *host) {
    cl_int code = CL_SUCCESS;
    host->buffer = clCreateBuffer(context->handle, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes,
                                  NULL, &code);
    return keep_mapped(context, bytes, code, host);
}

static nninfer_status create_on_nvidia(const nn_context *context, size_t bytes,
                                       nn_host_buffer *host) {
    void *address =
        clGetExtensionFunctionAddressForPlatform(context->device->platform, "clCreateBufferNV");
    if (!address)
        return NN_FAIL(NNINFER_ERROR_DEVICE, "the driver lacks clCreateBufferNV");
    create_buffer_nv create = NULL;
    memcpy(&create, &address, sizeof create);
    cl_int code = CL_SUCCESS;
    host->buffer = create(context->handle, CL_MEM_READ_WRITE, NV_LOCATION_HOST | NV_PINNED, bytes,
                          NULL, &code);
    return keep_mapped(context, bytes, code, host);
}

nninfer_status nn_host_buffer_mapped(const nn_context *context, size_t bytes,
                                     nn_host_buffer *host) {
    /* Whole pages, as drivers want if they are to make no copy. */
    bytes = (size_t)nninfer_round_up((int64_t)bytes, PAGE_BYTES);
    if (context->device->has_host_buffers)
        return create_on_nvidia(context, bytes, host);
    host->memory = aligned_alloc(PAGE_BYTES, bytes);
    if (!host->memory)
        return NN_OUT_OF_MEMORY();
    memset(host->memory, 0, bytes);
    return nn_buffer_wrap(context, host->memory, bytes, 1, true, &host->buffer);
}

void nn_host_buffer_release(const nn_context *context, nn_host_buffer *host) {
    if (host->mapped && host->memory)
        (void)nn_buffer_unmap(context->queue, host->buffer, host->memory);
    nn_buffer_release(&host->buffer);
    if (!host->mapped)
        free(host->memory);
    *host = (nn_host_buffer){0};
}

static bool echoes(const nn_context *context, cl_kernel kernel, const nn_host_buffer *host) {
    volatile uint32_t *words = host->memory;
    if (nn_launcher_set(kernel, 0, sizeof(cl_mem), &host->buffer))
        return false;
    for (uint32_t round = 1; round <= 3; round++) { /* a driver may copy at first use alone */
        words[0] = round;
        if (nn_launch(context->queue, kernel, 1, 1, NULL) || nn_queue_finish(context->queue) ||
            words[1] != ~round)
            return false;
    }
    return true;
}

/* The least alignment at which the driver makes no copy of wrapped memory, or 0. */
static size_t find_shared_alignment(const nn_context *context, cl_kernel kernel, char *page) {
    for (size_t alignment = sizeof(uint32_t); alignment < PAGE_BYTES; alignment *= 2) {
        uint32_t *words = (uint32_t *)(void *)(page + alignment);
        nn_host_buffer host = {.memory = words};
        bool works = !nn_buffer_wrap(context, words, 3 * sizeof *words, 1, true, &host.buffer) &&
                     echoes(context, kernel, &host) && words[2] == (uint32_t)(uintptr_t)words;
        nn_buffer_release(&host.buffer);
        if (works)
            return alignment;
    }
    return 0;
}

static bool test_mapping(nn_context *context) {
    cl_kernel kernel = NULL;
    nn_host_buffer host = {0};
    bool works = !nn_launcher_build(context, mapping_test_cl, "echo", &kernel) &&
                 !nn_host_buffer_mapped(context, PAGE_BYTES, &host) &&
                 echoes(context, kernel, &host);
    if (works && context->device->info.kind == NNINFER_DEVICE_CPU) {
        nn_buffer_release(&host.buffer); /* two buffers may not wrap the same memory */
        context->shared_alignment = find_shared_alignment(context, kernel, host.memory);
    }
    nn_launcher_release(kernel);
    nn_host_buffer_release(context, &host);
    return works;
}

bool nn_shares_address(const nn_context *context, const void *address) {
    return context->shared_alignment && (uintptr_t)address % context->shared_alignment == 0;
}

bool nn_mapping_works(nn_context *context) {
    const nn_device *device = context->device;
    if (context->mapping == NN_UNTESTED &&
        (device->has_host_buffers || device->info.shares_host_memory)) {
        context->mapping = test_mapping(context) ? NN_WORKS : NN_BROKEN;
        if (context->mapping == NN_BROKEN)
            nn_log(&context->logger, NNINFER_LOG_WARNING,
                   "%s failed the test of shared memory, so small calls will be slower",
                   device->info.name);
    }
    return context->mapping == NN_WORKS;
}
