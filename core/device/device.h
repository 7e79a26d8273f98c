/* Every OpenCL call of the library is behind this header. Handles may be NULL when released. */
#ifndef NN_DEVICE_DEVICE_H
#define NN_DEVICE_DEVICE_H

#include "core/base/api.h"
#include "core/base/text.h"
#include "nninfer/opencl.h"

/* ---- platform.c ---- */

enum { NN_MAX_DEVICES = 64 };

typedef struct {
    nninfer_device_info info;
    cl_platform_id platform;
    cl_device_id id;
    bool has_host_buffers; /* NVIDIA's extension */
    bool may_take_ptx;     /* worth a probe */
} nn_device;

/* Found once, and kept for the life of the process. */
nninfer_status nn_devices(const nn_device **devices, size_t *count);

/* The device of a caller's queue. A sub-device has its parent's index, and limits of its own. */
nninfer_status nn_device_of_queue(cl_command_queue queue, nn_device *device);

/* OpenCL does not survive a fork: this fails in a child whose parent had used it. */
nninfer_status nn_check_fork(void);
bool nn_forked(void);

/* ---- pocl.c ---- */

/* Round the search for devices, in which PoCL reads its settings. They withdraw the pinning of its
 * threads: if it has become unsound, and then for child processes, where it may be. */
void nn_pocl_before_start(void);
void nn_pocl_after_start(void);

/* ---- errors.c ---- */

nninfer_status nn_cl_check(cl_int code, const char *doing);

/* ---- context.c ---- */

/* Not thread-safe, but the OpenCL objects made from it are, other than kernels. */
typedef struct {
    const nn_device *device;
    cl_context handle;
    struct nn_common *common; /* NULL if the handle is a caller's */
    cl_command_queue queue;   /* for setting up */
    const char *cache_dir;    /* NULL for none; borrowed */
    nn_logger logger;
    enum { NN_UNTESTED, NN_WORKS, NN_BROKEN } mapping;
    bool large_chip;         /* a warpgroup's source has passed its probe */
    size_t shared_alignment; /* see nn_shares_address; 0 for none */
    bool streams_weights;    /* there are too many for a cache to hold */
} nn_context;

/* Opens a context whose device, cache and logger are set: that of `borrowed`, or the process's. */
nninfer_status nn_context_open(nn_context *context, cl_command_queue borrowed);
void nn_context_close(nn_context *context);

nninfer_status nn_queue_create(const nn_context *context, bool profiling, cl_command_queue *queue);

/* A caller's queue must be in order, and have the context and device of any `like`. */
nninfer_status nn_queue_check(cl_command_queue queue, cl_command_queue like);

/* Sets `*retained` only if there is a queue, and it succeeds. */
nninfer_status nn_queue_retain(cl_command_queue queue, cl_command_queue *retained);

/* Later commands wait for these events. */
nninfer_status nn_queue_await(cl_command_queue queue, cl_uint count, const cl_event *events);

/* An event for the end of all that is in the queue. */
nninfer_status nn_queue_mark(cl_command_queue queue, cl_event *event);

nninfer_status nn_queue_flush(cl_command_queue queue);
nninfer_status nn_queue_finish(cl_command_queue queue);
void nn_queue_drain(cl_command_queue queue); /* finishes, and keeps the error message */
void nn_queue_release(cl_command_queue queue);

/* Waits for a command of a profiling queue. */
nninfer_status nn_event_times(cl_event event, uint64_t *start_ns, uint64_t *end_ns);
void nn_event_release(cl_event *event);

/* ---- sleep.c: waits that leave the core free, where a driver's own would spin ---- */

nninfer_status nn_queue_sleep(cl_command_queue queue);
nninfer_status nn_event_sleep(cl_command_queue queue, cl_event event);

/* ---- buffer.c ---- */

nninfer_status nn_buffer_create(const nn_context *context, size_t bytes, cl_mem *buffer);

/* A read-only buffer that `fill` writes, with no second copy where memory is shared. */
nninfer_status nn_buffer_create_filled(const nn_context *context, size_t bytes,
                                       void (*fill)(const void *user, void *memory),
                                       const void *user, cl_mem *buffer);

/* A buffer for the caller's memory: that memory itself, if it is a multiple of `alignment`. Read
 * an output back to the same address, which costs nothing if so. */
nninfer_status nn_buffer_wrap(const nn_context *context, const void *memory, size_t bytes,
                              size_t alignment, bool output, cl_mem *buffer);

/* Where a caller's buffer lies: within another buffer, or with no `root` in the host's memory. */
typedef struct {
    cl_mem root;
    size_t start, bytes;
} nn_extent;

/* Fails unless it is a buffer of this context that kernels may read, or write if an output. */
nninfer_status nn_buffer_inspect(const nn_context *context, cl_mem buffer, bool output,
                                 nn_extent *extent);

/* This waits. */
nninfer_status nn_buffer_unmap(cl_command_queue queue, cl_mem buffer, void *memory);

void nn_buffer_release(cl_mem *buffer);

/* These do not wait. */
nninfer_status nn_buffer_write(cl_command_queue queue, cl_mem buffer, size_t bytes,
                               const void *source);
nninfer_status nn_buffer_read(cl_command_queue queue, cl_mem buffer, size_t offset, size_t bytes,
                              void *target);

/* Runs of bytes in a buffer, `pitch` apart. */
typedef struct {
    cl_mem buffer;
    size_t start, pitch;
} nn_runs;
nninfer_status nn_buffer_copy(cl_command_queue queue, nn_runs from, nn_runs to, size_t bytes,
                              size_t runs);

nninfer_status nn_buffer_fill(cl_command_queue queue, cl_mem buffer, size_t bytes, uint8_t value);

/* ---- host_memory.c ---- */

typedef struct {
    cl_mem buffer;
    void *memory;
    bool mapped; /* else `memory` is ours to free */
} nn_host_buffer;

/* Page-locked memory, which transfers need in order to overlap with other work. */
nninfer_status nn_host_buffer_pinned(const nn_context *context, size_t bytes, nn_host_buffer *host);

/* Memory that the host and kernels both use directly, with no command in between. That is more
 * than OpenCL promises, so use it only if nn_mapping_works, which tests it on first use. */
nninfer_status nn_host_buffer_mapped(const nn_context *context, size_t bytes, nn_host_buffer *host);
bool nn_mapping_works(nn_context *context);

/* Whether kernels write straight to the caller's memory if it is wrapped at this address. A driver
 * may work on a copy: Intel's does, unless the address is a multiple of 128. False until
 * nn_mapping_works has been asked. */
bool nn_shares_address(const nn_context *context, const void *address);

void nn_host_buffer_release(const nn_context *context, nn_host_buffer *host);

/* ---- matrix_unit.c ---- */

typedef struct {
    const char *warp, *warpgroup; /* as nvidia_matrix.cl and hopper_matrix.cl, or NULL */
} nn_matrix_sources;
extern const nn_matrix_sources nn_nvidia_matrix_sources;

/* The local memory that a warpgroup's source can declare, whatever the device reports. */
enum { NN_LARGE_CHIP_BYTES = 226 << 10 };

/* Those of `units` that build for the device, and multiply right. */
nn_matrix_sources nn_probe_matrix_units(nn_context *context, nn_matrix_sources units, bool half);

static inline uint64_t nn_local_limit(const nn_context *context) {
    return context->large_chip ? NN_LARGE_CHIP_BYTES + 1024 : context->device->info.local_bytes;
}

/* hopper.c: whether a source or binary has instructions in comments, and the binary with them in
 * force. */
bool nn_needs_hopper(const char *text);
nninfer_status nn_revive_hopper(const char *binary, nn_text *revived);

/* ---- program.c ---- */

typedef struct {
    size_t group_limit;
    uint64_t local_bytes, private_bytes;
} nn_kernel_facts;

/* A program from the cache; or else, once the listener has had `event`, one that is compiled, and
 * cached if it can be. */
nninfer_status nn_program_obtain(const nn_context *context, const char *source,
                                 const nn_listener *listener, nninfer_event event,
                                 cl_program *program);
void nn_program_release(cl_program program);

nninfer_status nn_launcher_create(cl_program program, const char *name, cl_kernel *kernel);

/* Both steps, for a probe, of which no listener hears. */
nninfer_status nn_launcher_build(const nn_context *context, const char *source, const char *name,
                                 cl_kernel *kernel);

nninfer_status nn_launcher_facts(const nn_context *context, cl_kernel kernel,
                                 nn_kernel_facts *facts);
nninfer_status nn_launcher_set(cl_kernel kernel, size_t index, size_t size, const void *value);
nninfer_status nn_launch(cl_command_queue queue, cl_kernel kernel, size_t groups, size_t items,
                         cl_event *event);
void nn_launcher_release(cl_kernel kernel);

#endif
