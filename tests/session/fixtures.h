/* Networks and sessions for these tests. They stay open until the program ends. */
#ifndef NN_TESTS_SESSION_FIXTURES_H
#define NN_TESTS_SESSION_FIXTURES_H

#include "core/api/internal.h"
#include "core/api/run.h"
#include "core/api/session.h"
#include "tests/support/support.h"

#include <jansson.h>

#define WIDTHS(...) ((const int64_t[]){__VA_ARGS__, 0})

/* Begins a layer: dense with seeded weights, then `activation` unless that is NULL. */
const nninfer_value *add_dense(nninfer_graph *graph, const char *name, nninfer_strategy pin,
                               const nninfer_value *x, int64_t units, const char *activation);

/* Layers fc1, fc2... with the activation between them. */
typedef struct {
    const int64_t *widths;
    const char *activation; /* default: relu */
    nninfer_strategy pins[8];
    const nninfer_layer_type *plugin;
} mlp_spec;

nninfer_model *build_model(void (*build)(nninfer_graph *, void *), void *user,
                           const nninfer_layer_type *plugin);
nninfer_model *build_mlp(const mlp_spec *spec);
#define MLP(...) build_mlp(&(mlp_spec){.widths = WIDTHS(__VA_ARGS__)})

/* Two inputs and two outputs, with a concatenation, a skip connection and a gate. */
nninfer_model *build_branching(void);

/* The index, as text, of PoCL's calling-thread device or of its threaded one. */
const char *pocl_device(bool on_caller);

/* `overrides` may be NULL. */
nninfer_session *open_session(nninfer_model *model, const char *device, nninfer_strategy strategy,
                              const nn_overrides *overrides);

/* Seeded rows for input 0, room for output 0, and what the reference makes of them. */
typedef struct {
    size_t rows, output_count;
    float *input, *output, *expected;
} batch;

batch make_batch(nninfer_model *model, size_t rows);
void bind_batch(nninfer_session *session, const batch *data);
void assert_batch_right(const batch *data);

/* Runs seeded rows, and compares every output with the reference's. */
void assert_matches_reference(nninfer_session *session, size_t rows);

const nn_executable *executable_for(nninfer_session *session, size_t rows);

/* An application's own context, on both of PoCL's devices, and a queue on the threaded one. */
cl_context own_context(void);
cl_command_queue own_queue(cl_context context, cl_command_queue_properties properties);

/* Parses and frees a report. */
json_t *parse_report(char *text);

/* A listener's notes. It cancels at event number `cancel_at`, counted from 1. */
typedef struct {
    nninfer_event events[256];
    size_t count, cancel_at;
} event_log;

bool log_event(const nninfer_event *event, void *log);
size_t count_events(const event_log *log, nninfer_event_kind kind);

#endif
