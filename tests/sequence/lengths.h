/* Runs models with open sizes, and compares with the reference at the exact ones. */
#ifndef NN_TESTS_SEQUENCE_LENGTHS_H
#define NN_TESTS_SEQUENCE_LENGTHS_H

#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

enum { ROWS = 3, MAX_PORTS = 12 };

/* Input i takes length i for its open sizes, or the last that is listed. */
#define LENGTHS(...) ((const int64_t[]){__VA_ARGS__, 0})

nninfer_status reshape(nninfer_session *session, const int64_t *lengths);
size_t bytes_of(const nninfer_port *port);

/* Binds seeded inputs, whose integers are 1 or 2, and room for the outputs. */
void **bind_ports(nninfer_session *session);

/* The reference runs a graph that has no symbols. */
void assert_exact(const nninfer_session *session, void *const *got);
void assert_right(nninfer_session *session, const int64_t *lengths);

/* A listener. */
bool count_compiles(const nninfer_event *event, void *count);

#endif
