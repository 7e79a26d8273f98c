/* A layer under the library's calls to OpenCL, to the allocator and to the system. The linker's
 * --wrap puts it there, so the library has no hooks, and a driver's own calls pass it by. libyaml,
 * Jansson and protobuf-c are linked statically, which brings their allocations here too. */
#ifndef NN_TESTS_FAULTS_LAYER_H
#define NN_TESTS_FAULTS_LAYER_H

#include <stdbool.h>

typedef enum { CALL_OPENCL, CALL_MEMORY, CALL_THREAD, CALL_FILE, CALL_KINDS } call_kind;

typedef enum {
    VERDICT_PASS,
    VERDICT_REFUSE, /* the call fails, and does nothing */
    VERDICT_LOST, /* likewise, but as on a lost device, a wait or an unmapping still has its effect
                   */
    VERDICT_VANISH,   /* a launch reports success, and its kernel never runs */
    VERDICT_TERMINATE /* a command never runs, and only its own event says so; later ones run */
} verdict;

/* Hears of each call that can fail, on the calling thread. A function's name has one address. */
typedef verdict (*call_hook)(call_kind kind, const char *function);

/* NULL lets every call pass. */
void layer_set_hook(call_hook hook);

typedef enum {
    LIVE_BLOCKS,
    LIVE_DESCRIPTORS,
    LIVE_THREADS,
    LIVE_BUFFER_MAPPINGS,
    LIVE_CONTEXTS, /* the first of OpenCL's, of which references are counted */
    LIVE_QUEUES,
    LIVE_PROGRAMS,
    LIVE_KERNELS,
    LIVE_BUFFERS,
    LIVE_EVENTS,
    LIVE_KINDS
} live_kind;

extern const char *const LIVE_NAMES[LIVE_KINDS];

typedef struct {
    long of[LIVE_KINDS];
} live_counts;

live_counts layer_live(void);

/* How often this thread has taken a mutex. */
long layer_locks(void);

/* Makes the driver offer NVIDIA's buffers in host memory, as ordinary ones. */
void layer_offer_host_buffers(bool offered);

/* Makes the driver compile what `editor` returns, as a faulty one might. NULL ends that. */
void layer_edit_sources(const char *(*editor)(const char *source));

/* The source and options of the last program that was built from source. */
const char *layer_last_source(void);
const char *layer_last_options(void);

#endif
