#define _GNU_SOURCE /* NOLINT: for dladdr */
#include "core/os/library.h"

#include <dlfcn.h>
#include <stddef.h>

void *nn_library_open(const char *path) { return dlopen(path, RTLD_LAZY); }

void nn_library_close(void *library) {
    if (library)
        dlclose(library);
}

const char *nn_library_defining(const char *function) {
    Dl_info found;
    return dladdr(dlsym(RTLD_DEFAULT, function), &found) ? found.dli_fname : NULL;
}
