/* The settings that make PoCL fast, which it takes only from the environment. */
#define _GNU_SOURCE /* NOLINT: for sched_getaffinity */
#include "nninfer/nninfer.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* PoCL pins its thread i to processor i, whatever the process may use. That is sound only if
 * there is a thread for every processor, and the process may use them all. */
static bool may_pin_threads(void) {
#ifdef __linux__
    cpu_set_t allowed;
    return !getenv("POCL_MAX_PTHREAD_COUNT") && !getenv("POCL_CPU_MAX_CU_COUNT") &&
           sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
           CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_CONF);
#else
    return false;
#endif
}

void nninfer_set_up_pocl(void) {
    setenv("POCL_DEVICES", "pthread basic", 0);
    if (may_pin_threads())
        setenv("POCL_AFFINITY", "1", 0);
}
