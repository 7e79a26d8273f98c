/* Aligned memory, and advice about pages. */
#ifndef NN_OS_MEMORY_H
#define NN_OS_MEMORY_H

#include <stddef.h>

/* `bytes` is a multiple of `alignment`. NULL if memory has run out. Never give it to free. */
void *nn_aligned_alloc(size_t alignment, size_t bytes);
void nn_aligned_free(void *memory);

/* Whether the system gives huge pages for the asking. */
#ifdef __linux__
#define NN_HAS_HUGE_PAGES 1
#else
#define NN_HAS_HUGE_PAGES 0
#endif

void nn_advise_huge_pages(void *memory, size_t bytes);

/* As free, but the system gets the pages of a large block back at once. */
void nn_free_pages(void *memory, size_t bytes);

#endif
