/* The report on a persistent kernel: its groups, what each computes, and what it has served. */
#ifndef NN_DIAGNOSE_EXPLAIN_PERSISTENT_H
#define NN_DIAGNOSE_EXPLAIN_PERSISTENT_H

#include "core/base/json.h"
#include "core/runtime/persistent/persistent.h"

/* For one that serves calls of `rows` rows. NULL if memory runs out. */
json_t *nn_describe_persistent(const nn_persistent_executor *persistent, size_t rows,
                               bool with_source);

#endif
