/* Models with state, and a loop over the same model without it to compare their steps with. */
#ifndef NN_TESTS_STATE_STREAMS_H
#define NN_TESTS_STATE_STREAMS_H

#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

/* Each has the input x and the output y, and then pairs of in_NAME and out_NAME, all float32. */
typedef enum { RECURRENT, WINDOW, OPEN_WINDOW, CACHE, OTHER_CACHE, BRANCHING, KINDS } model_kind;

enum { MOST_STATES = 2 };

const char *text_of(model_kind kind);
nninfer_model *load_with_state(model_kind kind, size_t capacity);

typedef struct {
    model_kind kind;
    nninfer_session *session, *oracle;
    size_t streams, state_count;
    uint64_t steps;
    nninfer_shape shapes[1 + MOST_STATES]; /* of the oracle's inputs */
    float *states[MOST_STATES];
    float *x, *expected; /* of the last step */
    size_t x_count, y_count;
} twins;

/* `overrides` may be NULL. */
twins open_twins(model_kind kind, size_t streams, nninfer_options options,
                 const nn_overrides *overrides);
void close_twins(const twins *pair);

/* Makes an input of `length` positions, if that is open, and steps the oracle alone. */
void step_oracle(twins *pair, int64_t length);
void assert_output(const twins *pair, const float *y);

/* Steps both, and compares their outputs. */
void step_twins(twins *pair, int64_t length);
void assert_states_agree(const twins *pair);

#endif
