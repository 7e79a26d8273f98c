#include "core/opencl/buffer.h"

#include "core/base/error.h"
#include "core/opencl/errors.h"
#include "core/opencl/loader.h"
#include "core/opencl/queue.h"
#include "core/os/memory.h"

#include <stdlib.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

static nninfer_status create(const nn_context *context, cl_mem_flags flags, size_t bytes,
                             const void *memory, cl_mem *buffer) {
    cl_int code = CL_SUCCESS;
    *buffer = nn_cl.clCreateBuffer(context->handle, flags, bytes, (void *)memory, &code);
    return nn_cl_check(code, "allocating a buffer");
}

nninfer_status nn_buffer_create(const nn_context *context, size_t bytes, cl_mem *buffer) {
    return create(context, CL_MEM_READ_WRITE, bytes ? bytes : NN_EMPTY_BUFFER_BYTES, NULL, buffer);
}

nninfer_status nn_buffer_create_zeros(const nn_context *context, size_t bytes, cl_mem *buffer) {
    bytes = bytes ? bytes : NN_EMPTY_BUFFER_BYTES;
    void *zeros = calloc(1, bytes);
    nninfer_status status =
        zeros ? create(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, zeros, buffer)
              : NN_OUT_OF_MEMORY();
    free(zeros);
    return status;
}

nninfer_status nn_buffer_map(const nn_context *context, cl_mem buffer, cl_map_flags flags,
                             size_t bytes, void **memory) {
    nn_queue queue = {context->queue};
    cl_int code = CL_SUCCESS;
    *memory = nn_cl.clEnqueueMapBuffer(queue.handle, buffer, CL_TRUE, flags, 0, bytes, 0, NULL,
                                       nn_queue_slot(&queue), &code);
    NN_TRY(nn_queue_add(&queue, code, "mapping a buffer"));
    return nn_queue_collect(&queue);
}

nninfer_status nn_buffer_unmap(const nn_context *context, cl_mem buffer, void *memory) {
    nn_queue queue = {context->queue};
    cl_event *event = nn_queue_slot(&queue);
    cl_int code = nn_cl.clEnqueueUnmapMemObject(queue.handle, buffer, memory, 0, NULL, event);
    if (code != CL_SUCCESS) /* a driver may never free a buffer that stays mapped */
        code = nn_cl.clEnqueueUnmapMemObject(queue.handle, buffer, memory, 0, NULL, event);
    return nn_queue_end(&queue, nn_queue_add(&queue, code, "unmapping a buffer"));
}

static nninfer_status fill_mapped(const nn_context *context, cl_mem buffer, size_t bytes,
                                  void (*fill)(const void *user, void *memory), const void *user) {
    void *memory = NULL;
    nninfer_status status =
        nn_buffer_map(context, buffer, CL_MAP_WRITE_INVALIDATE_REGION, bytes, &memory);
    if (status == NNINFER_OK)
        fill(user, memory);
    nninfer_status unmapped = memory ? nn_buffer_unmap(context, buffer, memory) : NNINFER_OK;
    return status ? status : unmapped;
}

static void CL_CALLBACK free_memory(cl_mem buffer, void *memory) { nn_aligned_free(memory); }

/* Weights in huge pages spread evenly over a CPU's cache sets, and stream without TLB misses. */
static nninfer_status create_in_huge_pages(const nn_context *context, size_t bytes,
                                           size_t huge_bytes,
                                           void (*fill)(const void *user, void *memory),
                                           const void *user, cl_mem *buffer) {
    size_t whole = (size_t)nninfer_round_up((int64_t)bytes, HUGE_PAGE_BYTES);
    void *memory = nn_aligned_alloc(HUGE_PAGE_BYTES, whole);
    if (!memory)
        return NN_OUT_OF_MEMORY();
    nn_advise_huge_pages(memory, huge_bytes);
    fill(user, memory);
    nninfer_status status = nn_buffer_wrap(context, memory, bytes, true, false, buffer);
    if (status == NNINFER_OK)
        status = nn_cl_check(nn_cl.clSetMemObjectDestructorCallback(*buffer, free_memory, memory),
                             "handing over the weights");
    if (status != NNINFER_OK) {
        nn_buffer_release(buffer);
        nn_aligned_free(memory);
    }
    return status;
}

nninfer_status nn_buffer_create_filled(const nn_context *context, size_t bytes,
                                       void (*fill)(const void *user, void *memory),
                                       const void *user, cl_mem *buffer) {
    /* A page that is mostly empty pays only for few weights, which stay in cache. */
    size_t spare = (size_t)HUGE_PAGE_BYTES / 8 *
                   (context->streams_weights  ? 2
                    : bytes > HUGE_PAGE_BYTES ? 4
                                              : 7);
    size_t huge_bytes = (bytes + spare) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if (NN_HAS_HUGE_PAGES && context->device->info.kind == NNINFER_DEVICE_CPU && huge_bytes)
        return create_in_huge_pages(context, bytes, huge_bytes, fill, user, buffer);
    NN_TRY(create(context, CL_MEM_READ_ONLY, bytes, NULL, buffer));
    nninfer_status status = fill_mapped(context, *buffer, bytes, fill, user);
    if (status != NNINFER_OK)
        nn_buffer_release(buffer);
    return status;
}

nninfer_status nn_buffer_wrap(const nn_context *context, const void *memory, size_t bytes,
                              bool in_place, bool output, cl_mem *buffer) {
    if (bytes == 0)
        return nn_buffer_create(context, 0, buffer);
    cl_mem_flags access = output ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
    if (in_place)
        return create(context, access | CL_MEM_USE_HOST_PTR, bytes, memory, buffer);
    return output ? create(context, access, bytes, NULL, buffer)
                  : create(context, access | CL_MEM_COPY_HOST_PTR, bytes, memory, buffer);
}

static nninfer_status query(cl_mem buffer, cl_mem_info what, size_t size, void *value) {
    cl_int code = nn_cl.clGetMemObjectInfo(buffer, what, size, value, NULL);
    return code == CL_INVALID_MEM_OBJECT ? NN_FAIL(NNINFER_ERROR_ARGUMENT, "it is no OpenCL buffer")
                                         : nn_cl_check(code, "describing a buffer");
}

static nninfer_status locate(cl_mem buffer, cl_mem_flags flags, nn_byte_range *extent) {
    *extent = (nn_byte_range){0};
    NN_TRY(query(buffer, CL_MEM_SIZE, sizeof extent->bytes, &extent->bytes));
    NN_TRY(query(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &extent->root));
    if (extent->root) {
        NN_TRY(query(buffer, CL_MEM_OFFSET, sizeof extent->start, &extent->start));
        NN_TRY(query(extent->root, CL_MEM_FLAGS, sizeof flags, &flags));
    } else {
        extent->root = buffer;
    }
    if (flags & CL_MEM_USE_HOST_PTR) {
        void *host = NULL;
        NN_TRY(query(extent->root, CL_MEM_HOST_PTR, sizeof host, &host));
        extent->start += (uintptr_t)host;
        extent->root = NULL;
    }
    return NNINFER_OK;
}

nninfer_status nn_buffer_inspect(const nn_context *context, cl_mem buffer, bool output,
                                 nn_byte_range *extent) {
    cl_context owner = NULL;
    cl_mem_object_type type = 0;
    cl_mem_flags flags = 0;
    NN_TRY(query(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &owner));
    NN_TRY(query(buffer, CL_MEM_TYPE, sizeof type, &type));
    NN_TRY(query(buffer, CL_MEM_FLAGS, sizeof flags, &flags));
    if (owner != context->handle)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "it is not in the context of the session's queue");
    if (type != CL_MEM_OBJECT_BUFFER)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "it is an image");
    /* A later dispatch may read an output, so that must allow both. */
    if (flags & (CL_MEM_WRITE_ONLY | (output ? CL_MEM_READ_ONLY : 0)))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "it must be made CL_MEM_READ_WRITE%s",
                       output ? "" : " or CL_MEM_READ_ONLY");
    return locate(buffer, flags, extent);
}

nninfer_status nn_buffer_retain(cl_mem buffer, cl_mem *retained) {
    NN_TRY(nn_cl_check(nn_cl.clRetainMemObject(buffer), "sharing a buffer"));
    *retained = buffer;
    return NNINFER_OK;
}

void nn_buffer_release(cl_mem *buffer) {
    if (*buffer)
        nn_cl.clReleaseMemObject(*buffer);
    *buffer = NULL;
}

nninfer_status nn_buffer_write(nn_queue *queue, cl_mem buffer, size_t offset, size_t bytes,
                               const void *source) {
    if (bytes == 0)
        return NNINFER_OK;
    cl_int code = nn_cl.clEnqueueWriteBuffer(queue->handle, buffer, CL_FALSE, offset, bytes, source,
                                             0, NULL, nn_queue_slot(queue));
    return nn_queue_add(queue, code, "sending data");
}

nninfer_status nn_buffer_copy(nn_queue *queue, nn_runs from, nn_runs to, size_t bytes,
                              size_t runs) {
    if (bytes == 0 || runs == 0)
        return NNINFER_OK;
    cl_int code = nn_cl.clEnqueueCopyBufferRect(
        queue->handle, from.buffer, to.buffer,
        (size_t[]){from.start % from.pitch, from.start / from.pitch, 0},
        (size_t[]){to.start % to.pitch, to.start / to.pitch, 0}, (size_t[]){bytes, runs, 1},
        from.pitch, 0, to.pitch, 0, 0, NULL, nn_queue_slot(queue));
    return nn_queue_add(queue, code, "copying data");
}

nninfer_status nn_buffer_read(nn_queue *queue, cl_mem buffer, size_t offset, size_t bytes,
                              void *target) {
    if (bytes == 0)
        return NNINFER_OK;
    cl_int code = nn_cl.clEnqueueReadBuffer(queue->handle, buffer, CL_FALSE, offset, bytes, target,
                                            0, NULL, nn_queue_slot(queue));
    return nn_queue_add(queue, code, "fetching results");
}

nninfer_status nn_buffer_fill(nn_queue *queue, cl_mem buffer, size_t offset, size_t bytes,
                              uint8_t value) {
    if (bytes == 0)
        return NNINFER_OK;
    cl_int code = nn_cl.clEnqueueFillBuffer(queue->handle, buffer, &value, 1, offset, bytes, 0,
                                            NULL, nn_queue_slot(queue));
    return nn_queue_add(queue, code, "filling a buffer");
}
