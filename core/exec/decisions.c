/* Tuning results on disk: one JSON file for a model's structure, a size of call and a device. */
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/exec/engine.h"
#include "core/os/files.h"
#include "core/plan/recipe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { BY_WRITTEN_GRAPH, BY_STEPS } key_kind;

static nninfer_status locate(const nn_engine *engine, const nn_candidate *candidate, int64_t rows,
                             key_kind kind, nn_cache_path *path) {
    nn_request request = nn_engine_request(engine, candidate, rows);
    nn_text key = {0};
    if (kind == BY_STEPS)
        nn_recipe_key_of_steps(&request, &key);
    else
        nn_recipe_key(&request, &engine->whole->graph, &key);
    nninfer_status status = nn_text_status(&key);
    if (status == NNINFER_OK && !nn_cache_locate(engine->cache_dir, "tuning", "json",
                                                 &candidate->device->info, key.data, path))
        status = NN_FAIL(NNINFER_ERROR_FILE, "cannot name a file in the cache folder");
    nn_text_free(&key);
    return status;
}

static bool load(nn_engine *engine, const nn_candidate *candidate, int64_t rows, key_kind kind,
                 nn_plan *plan) {
    nn_request request = nn_engine_request(engine, candidate, rows);
    nn_cache_path path;
    if (locate(engine, candidate, rows, kind, &path) != NNINFER_OK || !nn_path_exists(path.text))
        return false;
    json_t *recipe = json_load_file(path.text, 0, NULL);
    double time_ns = json_number_value(json_object_get(recipe, "time_ns"));
    bool loaded = time_ns > 0 && !nn_recipe_apply(&engine->arena, &request, recipe, plan);
    json_decref(recipe);
    if (!loaded)
        nn_log(&engine->logger, NNINFER_LOG_WARNING,
               "the tuning result %s is damaged, or does not suit this release, so the planner "
               "decides",
               path.text);
    plan->cost_ns = time_ns;
    return loaded;
}

/* Release 0.1's file stays, for that release. If its copy cannot be stored, it is read again. */
bool nn_decision_load(nn_engine *engine, const nn_candidate *candidate, int64_t rows,
                      nn_plan *plan) {
    if (!engine->cache_dir)
        return false;
    if (load(engine, candidate, rows, BY_WRITTEN_GRAPH, plan))
        return true;
    nn_cache_path path;
    bool migrated = load(engine, candidate, rows, BY_STEPS, plan);
    if (migrated && !locate(engine, candidate, rows, BY_WRITTEN_GRAPH, &path) &&
        !nn_path_exists(path.text))
        (void)nn_decision_store(engine, candidate, rows, plan, plan->cost_ns, &path);
    return migrated;
}

nninfer_status nn_decision_store(const nn_engine *engine, const nn_candidate *candidate,
                                 int64_t rows, const nn_plan *plan, double time_ns,
                                 nn_cache_path *path) {
    NN_TRY(locate(engine, candidate, rows, BY_WRITTEN_GRAPH, path));
    NN_TRY(nn_file_make_parents(path->text));
    json_t *recipe = nn_recipe_of(plan);
    nn_json_set(&recipe, "time_ns", json_integer((json_int_t)fmax(ceil(time_ns), 1)));
    char *text = nn_json_dump(recipe, JSON_INDENT(1));
    if (!text)
        return NN_OUT_OF_MEMORY();
    nninfer_status status =
        nn_file_replace(path->text, &(nn_bytes){(unsigned char *)text, strlen(text)}, 1);
    free(text);
    return status;
}
