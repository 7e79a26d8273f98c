#include "core/compile/tuning_store.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/os/files.h"
#include "core/plan/tuning_record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { BY_WRITTEN_GRAPH, BY_STEPS } key_kind;

static nninfer_status locate(const nn_tuning_subject *subject, key_kind kind, nn_cache_path *path) {
    const nn_device_context *device = subject->device;
    nn_text key = {0};
    if (kind == BY_STEPS)
        nn_tuning_record_key_of_steps(&subject->request, &key);
    else
        nn_tuning_record_key(&subject->request, subject->graph, &key);
    nninfer_status status = nn_text_status(&key);
    if (status == NNINFER_OK && !nn_cache_locate(device->settings->cache_dir, "tuning", "json",
                                                 &device->device->info, key.data, path))
        status = NN_FAIL(NNINFER_ERROR_FILE, "cannot name a file in the cache folder");
    nn_text_free(&key);
    return status;
}

static bool load(nn_arena *arena, const nn_tuning_subject *subject, key_kind kind, nn_plan *plan) {
    nn_cache_path path;
    if (locate(subject, kind, &path) != NNINFER_OK || !nn_path_exists(path.text))
        return false;
    nn_bytes file;
    json_t *record = nn_file_load(NULL, path.text, &file)
                         ? NULL
                         : json_loadb((const char *)file.data, file.size, 0, NULL);
    nn_bytes_free(&file);
    double time_ns = json_number_value(json_object_get(record, "time_ns"));
    bool loaded = time_ns > 0 && !nn_tuning_record_apply(arena, &subject->request, record, plan);
    json_decref(record);
    if (!loaded)
        nn_log(&subject->device->settings->logger, NNINFER_LOG_WARNING,
               "the tuning result %s is damaged, or does not suit this release, so the planner "
               "decides",
               path.text);
    plan->cost_ns = time_ns;
    return loaded;
}

/* Release 0.1's file stays, for that release. If its copy cannot be stored, it is read again. */
bool nn_tuning_load(nn_arena *arena, const nn_tuning_subject *subject, nn_plan *plan) {
    if (!subject->device->settings->cache_dir)
        return false;
    if (load(arena, subject, BY_WRITTEN_GRAPH, plan))
        return true;
    nn_cache_path path;
    bool migrated = load(arena, subject, BY_STEPS, plan);
    if (migrated && !locate(subject, BY_WRITTEN_GRAPH, &path) && !nn_path_exists(path.text))
        (void)nn_tuning_store(subject, plan, plan->cost_ns, &path);
    return migrated;
}

nninfer_status nn_tuning_store(const nn_tuning_subject *subject, const nn_plan *plan,
                               double time_ns, nn_cache_path *path) {
    NN_TRY(locate(subject, BY_WRITTEN_GRAPH, path));
    NN_TRY(nn_file_make_parents(path->text));
    json_t *record = nn_tuning_record_of(plan);
    nn_json_set(&record, "time_ns", json_integer((json_int_t)fmax(ceil(time_ns), 1)));
    char *text = nn_json_dump(record, JSON_INDENT(1));
    if (!text)
        return NN_OUT_OF_MEMORY();
    nninfer_status status =
        nn_file_replace(path->text, &(nn_bytes){(unsigned char *)text, strlen(text)}, 1);
    free(text);
    return status;
}
