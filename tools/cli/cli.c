#include "tools/cli/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { PAGE_BYTES = 4096 };

nninfer_status fail_on_file(const char *path, const char *action) {
    return FAIL(NNINFER_ERROR_FILE, "%s: cannot %s: %s", path, action, strerror(errno));
}

char delimiter_for(const char *path) {
    return (char)(has_extension(path, ".csv") ? ',' : has_extension(path, ".tsv") ? '\t' : '\0');
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

size_t row_bytes(const nninfer_port *port) {
    return port->elements * nninfer_type_size(port->type);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void *allocate_rows(const nninfer_port *port, size_t rows) {
    void *memory = NULL;
    size_t each = row_bytes(port) ? row_bytes(port) : 1;
    if (rows > SIZE_MAX / each || posix_memalign(&memory, PAGE_BYTES, rows * each))
        return NULL;
    return memory;
}
