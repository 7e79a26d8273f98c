/* What the layer's files share. */
#ifndef NN_TESTS_FAULTS_WRAP_H
#define NN_TESTS_FAULTS_WRAP_H

#include "tests/faults/layer.h"

verdict layer_ask(call_kind kind, const char *function);
void layer_count(live_kind kind, long change);

/* Begins the function that stands in for `name`. BUILD lists them all for the linker. */
#define WRAP(result, name, ...) \
    result __real_##name(__VA_ARGS__); \
    result __wrap_##name(__VA_ARGS__); \
    result __wrap_##name(__VA_ARGS__)

#define REAL(name) __real_##name

/* Within such a function, asks the hook about it. */
#define ASK(kind) layer_ask((kind), &__func__[sizeof "__wrap_" - 1])

#endif
