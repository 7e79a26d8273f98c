/* Mutations that keep a file well formed, so that most reach what lies behind its parser. Each
 * changes `data`, which has `room` bytes, and returns its new size, or 0 if it made no change. */
#ifndef NN_TESTS_FUZZ_MUTATE_H
#define NN_TESTS_FUZZ_MUTATE_H

#include "core/base/random.h"

#include <stddef.h>

/* Swaps a word or a number for another. */
size_t mutate_text(uint8_t *data, size_t size, size_t room, uint64_t *seed);

/* Changes a field, or adds, drops or repeats one. */
size_t mutate_onnx(uint8_t *data, size_t size, size_t room, uint64_t *seed);

/* Feeds the first model's output to the second's first input. */
size_t chain_onnx(const uint8_t *first, size_t first_size, const uint8_t *second,
                  size_t second_size, uint8_t *data, size_t room);

static inline size_t below(uint64_t *seed, size_t count) {
    return (size_t)(nn_random(seed) * (float)count);
}

/* Mostly small, and otherwise at the edge of a type or a limit. */
static inline int64_t some_integer(uint64_t *seed) {
    static const int powers[] = {4, 6, 8, 10, 15, 16, 20, 24, 28, 29, 30, 31, 32, 53, 62, 63};
    if (below(seed, 4))
        return (int64_t)below(seed, 12) - 3;
    uint64_t edge = ((uint64_t)1 << powers[below(seed, 16)]) + below(seed, 3) - 1;
    return (int64_t)(below(seed, 4) ? edge : -edge);
}

#endif
