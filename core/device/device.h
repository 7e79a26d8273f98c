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
    /* A command that goes wrong as it runs ends the context: no later one runs, and waits fail. */
    bool halts_on_fault;
    size_t ptx_capability; /* 90 for compute capability 9.0; 0 if its compiler takes no PTX */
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

/* For an event's negative status. */
nninfer_status nn_cl_fail_command(cl_int state);

/* ---- context.c ---- */

/* What sharing.c has seen to work. */
typedef struct {
    bool tested;
    bool maps;        /* see nn_host_buffer_mapped */
    bool polls;       /* and results may be taken from there as they arrive */
    size_t alignment; /* see nn_shares_address; 0 for none */
} nn_sharing;

/* Changes the binary, which is text, of each source that has the mark. */
typedef struct {
    const char *mark;
    nninfer_status (*edit)(const char *binary, nn_text *edited);
} nn_binary_editor;

/* Not thread-safe, but the OpenCL objects made from it are, other than kernels. */
typedef struct {
    const nn_device *device;
    cl_context handle;
    struct nn_common *common; /* NULL if the handle is a caller's */
    cl_command_queue queue;   /* for setting up */
    const char *cache_dir;    /* NULL for none; borrowed */
    nn_logger logger;
    nn_sharing sharing;
    const nn_binary_editor *editor; /* or NULL */
    bool large_chip;                /* a warpgroup's source has passed its probe */
    bool streams_weights;           /* there are too many for a cache to hold */
} nn_context;

/* Opens a context whose device, cache and logger are set: that of `borrowed`, or the process's. */
nninfer_status nn_context_open(nn_context *context, cl_command_queue borrowed);
void nn_context_close(nn_context *context);

/* ---- queue.c ---- */

nninfer_status nn_queue_create(const nn_context *context, bool profiling, cl_command_queue *queue);

nninfer_status nn_queue_query(cl_command_queue queue, cl_command_queue_info what, size_t size,
                              void *value);

/* A caller's queue must be in order, and have the context and device of any `like`. */
nninfer_status nn_queue_check(cl_command_queue queue, cl_command_queue like);

/* Sets `*retained` only if there is a queue, and it succeeds. */
nninfer_status nn_queue_retain(cl_command_queue queue, cl_command_queue *retained);
void nn_queue_release(cl_command_queue queue);

enum { NN_MAX_WATCHED = 256 };

/* One thread's use of a queue: it keeps the event of each command, until it has been checked. Start
 * from {handle}, and end by collecting, finishing or draining. */
typedef struct {
    cl_command_queue handle;
    bool unwatched; /* commands get no event: something else will tell, or nobody will ask */
    size_t count;
    size_t left; /* the first so many: see nn_queue_leave */
    cl_event events[NN_MAX_WATCHED];
} nn_queue;

/* Every command is enqueued with this for its event, and its code then goes to nn_queue_add. */
static inline cl_event *nn_queue_slot(nn_queue *queue) {
    return queue->unwatched ? NULL : &queue->events[queue->count];
}
nninfer_status nn_queue_add(nn_queue *queue, cl_int code, const char *doing);

/* A reference to the last command's event. */
nninfer_status nn_queue_last(const nn_queue *queue, cl_event *event);

/* Later commands wait for these events. */
nninfer_status nn_queue_await(nn_queue *queue, cl_uint count, const cl_event *events);

/* An event for the end of all that is in the queue. It fails if a watched command does. */
nninfer_status nn_queue_mark(const nn_queue *queue, cl_event *event);

nninfer_status nn_queue_flush(const nn_queue *queue);

/* Leaves the commands so far to run on. How they end is no concern of later calls. */
void nn_queue_leave(nn_queue *queue);

/* Releases the events without waiting, and fails if a command has. */
nninfer_status nn_queue_collect(nn_queue *queue);

/* These wait first. Draining keeps the error message, and is how a queue ends after a failure. */
nninfer_status nn_queue_finish(nn_queue *queue);
void nn_queue_drain(nn_queue *queue);
nninfer_status nn_queue_end(nn_queue *queue, nninfer_status status);

/* Fails if the command has. */
nninfer_status nn_event_poll(cl_event event, bool *ended);

/* Waits for a command of a profiling queue. */
nninfer_status nn_event_times(cl_event event, uint64_t *start_ns, uint64_t *end_ns);
void nn_event_release(cl_event *event);

/* ---- sleep.c: waits that leave the core free, where a driver's own would spin ---- */

nninfer_status nn_queue_sleep(nn_queue *queue);
nninfer_status nn_event_sleep(const nn_queue *queue, cl_event event);

/* ---- buffer.c ---- */

nninfer_status nn_buffer_create(const nn_context *context, size_t bytes, cl_mem *buffer);

/* A read-only buffer that `fill` writes, with no second copy where memory is shared. */
nninfer_status nn_buffer_create_filled(const nn_context *context, size_t bytes,
                                       void (*fill)(const void *user, void *memory),
                                       const void *user, cl_mem *buffer);

/* A buffer for the caller's memory: that memory itself if `in_place`, and else a copy. Read an
 * output back to the same address, which costs nothing in place. */
nninfer_status nn_buffer_wrap(const nn_context *context, const void *memory, size_t bytes,
                              bool in_place, bool output, cl_mem *buffer);

/* Where a caller's buffer lies: within another buffer, or with no `root` in the host's memory. */
typedef struct {
    cl_mem root;
    size_t start, bytes;
} nn_extent;

/* Fails unless it is a buffer of this context that kernels may read, or write if an output. */
nninfer_status nn_buffer_inspect(const nn_context *context, cl_mem buffer, bool output,
                                 nn_extent *extent);

/* These wait. Unmap any memory that mapping gives, even if it fails. */
nninfer_status nn_buffer_map(const nn_context *context, cl_mem buffer, cl_map_flags flags,
                             size_t bytes, void **memory);
nninfer_status nn_buffer_unmap(const nn_context *context, cl_mem buffer, void *memory);

void nn_buffer_release(cl_mem *buffer);

/* These do not wait. */
nninfer_status nn_buffer_write(nn_queue *queue, cl_mem buffer, size_t bytes, const void *source);
nninfer_status nn_buffer_read(nn_queue *queue, cl_mem buffer, size_t offset, size_t bytes,
                              void *target);

/* Runs of bytes in a buffer, `pitch` apart. */
typedef struct {
    cl_mem buffer;
    size_t start, pitch;
} nn_runs;
nninfer_status nn_buffer_copy(nn_queue *queue, nn_runs from, nn_runs to, size_t bytes, size_t runs);

nninfer_status nn_buffer_fill(nn_queue *queue, cl_mem buffer, size_t bytes, uint8_t value);

/* ---- host_memory.c ---- */

enum { NN_PAGE_BYTES = 4096 };

typedef struct {
    cl_mem buffer;
    void *memory;
    bool mapped; /* else `memory` is ours to free */
} nn_host_buffer;

/* Page-locked memory, which transfers need in order to overlap with other work. */
nninfer_status nn_host_buffer_pinned(const nn_context *context, size_t bytes, nn_host_buffer *host);

/* Memory that the host and kernels both use directly, with no command in between. That is more
 * than OpenCL promises, so use it only if nn_mapping_works. */
nninfer_status nn_host_buffer_mapped(const nn_context *context, size_t bytes, nn_host_buffer *host);

void nn_host_buffer_release(const nn_context *context, nn_host_buffer *host);

/* ---- sharing.c ---- */

/* Fills in the context's `sharing` on first use. */
bool nn_mapping_works(nn_context *context);

/* Polls mapped memory that was filled with this byte, until no word is as it was. False if the
 * deadline passes first. */
enum { NN_UNWRITTEN_BYTE = 0xFF };
bool nn_await_written(const void *memory, size_t bytes, uint64_t deadline_ns);

/* Whether kernels write straight to the caller's memory if it is wrapped at this address. A driver
 * may work on a copy: Intel's does, unless the address is a multiple of 128. False until
 * nn_mapping_works has been asked. */
bool nn_shares_address(const nn_context *context, const void *address);

/* ---- matrix_unit.c ---- */

typedef struct {
    const char *warp, *warpgroup; /* as nvidia_matrix.cl and hopper_matrix.cl, or NULL */
} nn_matrix_sources;

/* The local memory that a warpgroup's source can declare, whatever the device reports. */
enum { NN_LARGE_CHIP_BYTES = 226 << 10 };

/* Those that the device should have, but for what NNINFER_EDIT_PTX turns off. */
nninfer_status nn_expected_matrix_units(const nn_device *device, nn_matrix_sources *units);

/* Leaves in `units` those that build for the device and multiply right. If that is not all, it
 * fails with the reason, but the context is ready for the rest. */
nninfer_status nn_probe_matrix_units(nn_context *context, bool half, nn_matrix_sources *units);

static inline uint64_t nn_local_limit(const nn_context *context) {
    return context->large_chip ? NN_LARGE_CHIP_BYTES + 1024 : context->device->info.local_bytes;
}

/* hopper.c: puts in force the instructions that hopper_matrix.cl writes as comments. */
extern const nn_binary_editor nn_hopper_editor;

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
nninfer_status nn_launch(nn_queue *queue, cl_kernel kernel, size_t groups, size_t items);
void nn_launcher_release(cl_kernel kernel);

#endif
