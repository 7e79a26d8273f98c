/* What the files behind nninfer_explain share. */
#ifndef NN_REPORT_EXPLAIN_H
#define NN_REPORT_EXPLAIN_H

#include "core/exec/session.h"
#include "core/report/json.h"

/* explain.c */
json_t *nn_describe_stages(const nninfer_graph *graph, const nn_region *region);

/* explain_crew.c: takes over the report on the dispatches of `compiled`, and adds the path that
 * calls really take. */
nninfer_status nn_finish_explaining(nninfer_session *session, const nn_compiled *compiled,
                                    size_t rows, bool with_source, json_t *report, char **json);

#endif
