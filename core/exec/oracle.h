/* The "reference" device: the graph in plain C, with no OpenCL. */
#ifndef NN_EXEC_ORACLE_H
#define NN_EXEC_ORACLE_H

#include "core/exec/runner.h"

typedef struct nn_oracle nn_oracle;

/* It lives in `arena`. */
nninfer_status nn_oracle_create(nn_arena *arena, const nn_engine *engine, nn_oracle **result);
nninfer_status nn_oracle_run(nn_oracle *oracle, const nn_call *call);

#endif
