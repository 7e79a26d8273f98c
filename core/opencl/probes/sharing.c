/* The self-test of host memory that is used with no map or read. OpenCL promises none of these
 * uses, so each is tried as a call makes it, and every word is compared. */
#include "core/opencl/probes/sharing.h"

#include "core/base/error.h"
#include "core/opencl/buffer.h"
#include "core/opencl/host_memory.h"
#include "core/opencl/program.h"
#include "core/opencl/queue.h"
#include "core/os/clock.h"
#include "core/os/memory.h"
#include "core/os/signals.h"

#include "core/opencl/probes/sharing_test.cl.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Neither whole pages nor whole cache lines. The output has one word more, for its address. */
enum { GROUPS = 275, WORDS = 4 * GROUPS, BYTES = (WORDS + 1) * sizeof(uint32_t) };
enum { ROUNDS = 3 }; /* a driver may copy at first use alone */
enum { POLLED_ROUNDS = 16, MAX_LATE_ROUNDS = 3, POLL_NS = 10000000 };

typedef struct {
    const nn_context *context;
    nn_queue queue;
    cl_kernel kernel;
    uint32_t round;
} probe;

bool nn_await_written(const void *memory, size_t bytes, uint64_t deadline_ns) {
    const volatile uint32_t *words = memory;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        while (words[i] == NN_UNWRITTEN_BYTE * 0x01010101U)
            if (nn_now_ns() > deadline_ns)
                return false;
    atomic_thread_fence(memory_order_acquire);
    return true;
}

/* Each differs from the last round's, and none is echoed as an unwritten word. */
static uint32_t word_at(const probe *test, uint32_t index) {
    return (test->round * WORDS + index) * 0x9E3779B1U;
}

static void fill(probe *test, uint32_t *in, uint32_t *out) {
    test->round++;
    for (uint32_t i = 0; i < WORDS; i++)
        in[i] = word_at(test, i);
    memset(out, NN_UNWRITTEN_BYTE, BYTES);
}

static bool is_echoed(const probe *test, const uint32_t *out) {
    for (uint32_t i = WORDS; i--;) /* what was written last is the likeliest to be late */
        if (out[i] != ~word_at(test, i))
            return false;
    return true;
}

static nninfer_status launch(probe *test, cl_mem in, cl_mem out) {
    NN_TRY(nn_cl_kernel_set(test->kernel, 0, sizeof(cl_mem), &in));
    NN_TRY(nn_cl_kernel_set(test->kernel, 1, sizeof(cl_mem), &out));
    return nn_launch(&test->queue, test->kernel, GROUPS, 1);
}

static bool works_mapped(probe *test, const nn_host_buffer *in, const nn_host_buffer *out) {
    for (int i = 0; i < ROUNDS; i++) {
        fill(test, in->memory, out->memory);
        if (nn_queue_end(&test->queue, launch(test, in->buffer, out->buffer)) ||
            !is_echoed(test, out->memory))
            return false;
    }
    return true;
}

/* A round that is late proves nothing either way: other work may have had the device. */
static bool works_polled(probe *test, const nn_host_buffer *in, const nn_host_buffer *out) {
    bool right = true;
    for (int seen = 0, late = 0; right && seen < POLLED_ROUNDS;) {
        fill(test, in->memory, out->memory);
        if (launch(test, in->buffer, out->buffer) || nn_queue_flush(&test->queue)) {
            right = false;
        } else if (nn_await_written(out->memory, WORDS * sizeof(uint32_t), nn_now_ns() + POLL_NS)) {
            right = is_echoed(test, out->memory);
            seen++;
        } else {
            right = !nn_queue_finish(&test->queue) && ++late <= MAX_LATE_ROUNDS;
        }
    }
    return !nn_queue_finish(&test->queue) && right;
}

static bool works_in_place(probe *test, uint32_t *in, uint32_t *out) {
    bool works = true;
    for (int i = 0; i < ROUNDS && works; i++) {
        cl_mem buffers[2] = {0};
        fill(test, in, out);
        works = !nn_buffer_wrap(test->context, in, BYTES, true, false, &buffers[0]) &&
                !nn_buffer_wrap(test->context, out, BYTES, true, true, &buffers[1]) &&
                !nn_queue_end(&test->queue, launch(test, buffers[0], buffers[1])) &&
                is_echoed(test, out) && out[WORDS] == (uint32_t)(uintptr_t)out;
        nn_buffer_release(&buffers[0]);
        nn_buffer_release(&buffers[1]);
    }
    return works;
}

/* The least alignment at which the driver makes no copy of wrapped memory, or 0. */
static size_t find_shared_alignment(probe *test) {
    const size_t room = 2 * (size_t)NN_PAGE_BYTES;
    char *pages = nn_aligned_alloc(NN_PAGE_BYTES, 2 * room);
    size_t found = 0;
    for (size_t offset = sizeof(uint32_t); pages && !found && offset + BYTES <= room; offset *= 2)
        if (works_in_place(test, (void *)(pages + offset), (void *)(pages + room + offset)))
            found = offset;
    nn_aligned_free(pages);
    return found;
}

static void test_sharing(nn_context *context) {
    probe test = {context, {context->queue}};
    nn_host_buffer in = {0}, out = {0};
    nn_sharing *found = &context->sharing;
    found->maps = !nn_cl_kernel_build(context, sharing_test_cl, "echo", &test.kernel) &&
                  !nn_host_buffer_mapped(context, BYTES, &in) &&
                  !nn_host_buffer_mapped(context, BYTES, &out) && works_mapped(&test, &in, &out);
    if (found->maps && context->device->has_host_buffers)
        found->polls = works_polled(&test, &in, &out);
    if (found->maps && context->device->info.kind == NNINFER_DEVICE_CPU)
        found->alignment = find_shared_alignment(&test);
    nn_cl_kernel_release(test.kernel);
    nn_host_buffer_release(context, &in);
    nn_host_buffer_release(context, &out);
}

bool nn_mapping_works(nn_context *context) {
    const nn_device *device = context->device;
    nn_sharing *sharing = &context->sharing;
    if (sharing->tested || !(device->has_host_buffers || device->info.shares_host_memory))
        return sharing->maps;
    nn_signals signals;
    nn_signals_guard(&signals);
    test_sharing(context);
    nn_signals_restore(&signals);
    sharing->tested = true;
    if (!sharing->maps || (device->has_host_buffers && !sharing->polls))
        nn_log(&context->logger, NNINFER_LOG_WARNING,
               "%s failed the test of %s memory, so small calls will be slower", device->info.name,
               sharing->maps ? "polled" : "shared");
    return sharing->maps;
}

bool nn_shares_address(const nn_context *context, const void *address) {
    return context->sharing.alignment && (uintptr_t)address % context->sharing.alignment == 0;
}
