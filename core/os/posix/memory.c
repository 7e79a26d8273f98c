#define _DEFAULT_SOURCE /* NOLINT: for madvise */
#include "core/os/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *nn_aligned_alloc(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }
void nn_aligned_free(void *memory) { free(memory); }

void nn_advise_huge_pages(void *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
    (void)madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

void nn_free_pages(void *memory, size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)memory % page;
    if (memory && bytes >= 16 * page)
        (void)madvise((char *)memory + lead, (bytes - lead) / page * page, MADV_DONTNEED);
    free(memory);
}
