/* Seeded numbers that are the same on every machine. */
#ifndef NN_BASE_RANDOM_H
#define NN_BASE_RANDOM_H

#include <stdint.h>

/* SplitMix64, as a float in [0, 1). */
static inline float nn_random(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return (float)(bits >> 40) * 0x1p-24F;
}

#endif
