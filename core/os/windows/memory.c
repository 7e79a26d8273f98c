#include "core/os/memory.h"

#include <malloc.h>
#include <stdlib.h>

void *nn_aligned_alloc(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }
void nn_aligned_free(void *memory) { _aligned_free(memory); }

void nn_advise_huge_pages(void *memory, size_t bytes) {}

/* The heap gives large blocks back by itself. */
void nn_free_pages(void *memory, size_t bytes) { free(memory); }
