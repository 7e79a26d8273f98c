#include "tests/faults/wrap.h"

#include <stdatomic.h>

const char *const LIVE_NAMES[LIVE_KINDS] = {
    "blocks of memory", "descriptors", "threads", "mapped buffers", "contexts",
    "queues",           "programs",    "kernels", "buffers",        "events"};

static _Atomic call_hook present_hook;
static atomic_long live[LIVE_KINDS];

void layer_set_hook(call_hook hook) { present_hook = hook; }

verdict layer_ask(call_kind kind, const char *function) {
    call_hook hook = present_hook;
    return hook ? hook(kind, function) : VERDICT_PASS;
}

/* Relaxed, or counting would order the threads, and hide their races from a sanitizer. */
void layer_count(live_kind kind, long change) {
    atomic_fetch_add_explicit(&live[kind], change, memory_order_relaxed);
}

live_counts layer_live(void) {
    live_counts counts;
    for (int kind = 0; kind < LIVE_KINDS; kind++)
        counts.of[kind] = live[kind];
    return counts;
}
