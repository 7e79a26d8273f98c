/* PoCL keeps its compiler's library of built-in functions only while some context is open, and
 * takes a second to read it again. Tests close one session before they open the next, so this
 * stands in front of the driver, and opens a spare context with the first. That more than halves
 * their time. */
#define _GNU_SOURCE /* NOLINT: for RTLD_NEXT */
#include "nninfer/opencl.h"

#include <dlfcn.h>
#include <stdatomic.h>

typedef void (*error_callback)(const char *, const void *, size_t, void *);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices, error_callback callback, void *user,
                           cl_int *code) {
    static atomic_flag opened = ATOMIC_FLAG_INIT;
    __attribute__((used)) static cl_context spare; /* or it would count as a leak */
    cl_context (*create)(const cl_context_properties *, cl_uint, const cl_device_id *,
                         error_callback, void *, cl_int *) = NULL;
    *(void **)&create = dlsym(RTLD_NEXT, "clCreateContext");
    if (!atomic_flag_test_and_set(&opened))
        spare = create(properties, count, devices, NULL, NULL, NULL);
    return create(properties, count, devices, callback, user, code);
}
