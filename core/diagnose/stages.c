#include "core/diagnose/stages.h"

#include "core/plan/tuning_record.h"

json_t *nn_describe_stages(const nninfer_graph *graph, const nn_region *region) {
    json_t *stages = json_array();
    for (size_t i = 0; i < region->count; i++) {
        const nn_step *step = &region->steps[i];
        json_t *folded = json_array();
        for (size_t k = 1; k < nn_step_result_count(step); k++)
            nn_json_append(&folded, json_string(nn_step_node(step, k)->type->name));
        nn_json_append(&stages,
                       json_pack("{so ss ss so so}", "layer",
                                 nn_json_text(graph->layers[step->layer].name), "type",
                                 nn_step_node(step, 0)->type->name, "stage",
                                 region->choices[i].stage->name, "knobs",
                                 nn_tuning_record_knobs(&region->choices[i]), "folded", folded));
    }
    return stages;
}
