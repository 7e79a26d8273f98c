/* What the tests of the registered layer types share. docs/testing.md describes the variables. */
#ifndef NN_TESTS_CONFORMANCE_REGISTRY_H
#define NN_TESTS_CONFORMANCE_REGISTRY_H

#include "core/diagnose/conformance/conformance.h"
#include "tests/support/support.h"

#include <stdlib.h>

static inline size_t number_in(const char *variable, size_t otherwise) {
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 10) : otherwise;
}

static inline nninfer_check_options chosen_options(void) {
    return (nninfer_check_options){.size = sizeof(nninfer_check_options),
                                   .rounds = number_in("NNINFER_CONFORMANCE_ROUNDS", 1),
                                   .for_simulator = number_in("NNINFER_CONFORMANCE_SMALL", 0)};
}

/* Until the program ends. */
static inline void hold_devices(void) {
    static conformance_devices held;
    if (held.count == 0)
        ASSERT_OK(conformance_hold_devices(&held));
}

/* Ends with NULL. */
static inline const nninfer_layer_type **registered_types(void) {
    size_t count = 0;
    while (nninfer_layer_type_at(count))
        count++;
    const nninfer_layer_type **types = test_alloc(count + 1, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        types[i] = nninfer_layer_type_at(i);
    return types;
}

#endif
