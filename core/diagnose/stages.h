/* A region's stages, as explain reports them. */
#ifndef NN_DIAGNOSE_STAGES_H
#define NN_DIAGNOSE_STAGES_H

#include "core/base/json.h"
#include "core/plan/region.h"

/* NULL if memory runs out. */
json_t *nn_describe_stages(const nninfer_graph *graph, const nn_region *region);

#endif
