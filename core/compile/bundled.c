#include "core/compile/bundled.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/compile/weights.h"
#include "core/plan/tuning_record.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLAN_BYTES = 64 << 20 };

/* This entry lists, as int64_t, the numbers of rows for which a graph has plans on a device. */
static nninfer_status name_list(const nn_tuning_subject *subject, nn_entry_name *name) {
    nn_request request = subject->request;
    nn_text key = {0};
    request.rows = 1;
    nn_tuning_record_key(&request, subject->graph, &key);
    nninfer_status status = nn_text_status(&key);
    if (status == NNINFER_OK)
        *name = nn_entry_for(&subject->device->device->info, "plans", key.data);
    nn_text_free(&key);
    return status;
}

/* Each plan is a tuning record, in an entry of its own. */
static nn_entry_name name_plan(nn_entry_name list, int64_t rows) {
    char key[24];
    nn_format(key, sizeof key, "%" PRId64, rows);
    return nn_entry_within(list, key);
}

/* ---- Reading ---- */

/* The plan for `rows`, or with 0 the list. `*entry` is empty if the model's bundle has none. */
static nninfer_status find(const nn_tuning_subject *subject, int64_t rows, nn_bytes *entry) {
    const nn_bundle *bundle = subject->device->settings->programs->bundle;
    nn_entry_name list;
    *entry = (nn_bytes){0};
    if (!nn_bundle_was_read(bundle))
        return NNINFER_OK;
    NN_TRY(name_list(subject, &list));
    return nn_archive_view(&bundle->archive, rows ? name_plan(list, rows) : list, entry);
}

nninfer_status nn_bundled_rows(const nn_specialization *specialization, int64_t *rows) {
    double wanted = (double)*rows, least = INFINITY;
    for (size_t i = 0; i < specialization->devices->count; i++) {
        nn_tuning_subject subject =
            nn_specialization_subject(specialization, &specialization->devices->at[i], 1);
        nn_bytes list;
        NN_TRY(find(&subject, 0, &list));
        for (size_t at = 0; at + sizeof *rows <= list.size; at += sizeof *rows) {
            int64_t own = 0;
            memcpy(&own, list.data + at, sizeof own);
            double distance = own > 0 ? fabs(log((double)own / wanted)) : INFINITY;
            *rows = distance < least ? nn_planned_rows((size_t)own) : *rows;
            least = fmin(least, distance);
        }
        nn_bytes_free(&list);
    }
    return NNINFER_OK;
}

nninfer_status nn_bundled_plan(nn_arena *arena, const nn_tuning_subject *subject, nn_plan *plan,
                               bool *tuned) {
    json_t *record = NULL;
    nn_bytes entry;
    NN_TRY(find(subject, subject->request.rows, &entry));
    bool parsed = !entry.size || entry.size > MAX_PLAN_BYTES ||
                  nn_json_parse(entry.data, entry.size, 0, &record, NULL);
    nn_bytes_free(&entry);
    if (!parsed)
        return NN_OUT_OF_MEMORY();
    double time_ns = json_number_value(json_object_get(record, "time_ns"));
    nninfer_status status = NNINFER_ERROR_PLAN;
    if (time_ns > 0) {
        status = nn_tuning_record_apply(arena, &subject->request, record, plan);
        plan->cost_ns = time_ns;
        *tuned = json_is_true(json_object_get(record, "tuned"));
    }
    json_decref(record);
    return status;
}

/* ---- Writing ---- */

static nninfer_status add_plan(const nn_executable *executable, nn_entry_name list,
                               nn_archive_draft *draft) {
    json_t *record = nn_tuning_record_of(&executable->plan);
    nn_json_set(&record, "time_ns", json_integer((json_int_t)ceil(executable->plan.cost_ns + 1)));
    nn_json_set(&record, "tuned", json_boolean(executable->tuned));
    char *text = nn_json_dump(record, JSON_COMPACT);
    nninfer_status status =
        text ? nn_archive_add_copy(draft, name_plan(list, executable->rows),
                                   (nn_bytes){(unsigned char *)text, strlen(text)})
             : NN_OUT_OF_MEMORY();
    free(text);
    return status;
}

static nninfer_status add_plans(const nn_specialization *specialization,
                                const nn_device_context *device, nn_archive_draft *draft) {
    nn_tuning_subject subject = nn_specialization_subject(specialization, device, 1);
    nn_entry_name list;
    NN_TRY(name_list(&subject, &list));
    int64_t *rows = NULL;
    size_t count = 0;
    for (const nn_executable *each = specialization->executables; each; each = each->next) {
        if (each->device != device || each->plan.persistent)
            continue;
        rows = nn_arena_grow(&draft->arena, rows, count, sizeof *rows);
        NN_TRY(rows ? add_plan(each, list, draft) : NNINFER_ERROR_MEMORY);
        rows[count++] = each->rows;
    }
    return count ? nn_archive_add(draft, list,
                                  (nn_bytes){(unsigned char *)rows, count * sizeof *rows})
                 : NNINFER_OK;
}

/* Weights that kernels share on the device are stored once. */
typedef struct packed {
    struct packed *next;
    cl_mem buffer;
    size_t start;
    nn_bytes bytes;
} packed;

static nninfer_status add_weights(const nn_device_context *device, const nn_built_kernel *built,
                                  packed **done, nn_archive_draft *draft) {
    packed *own = *done;
    while (own && (own->buffer != built->weights || own->start != built->weights_start))
        own = own->next;
    if (!own) {
        unsigned char *memory = NN_NEW(&draft->arena, unsigned char, built->kernel.weight_bytes);
        own = NN_NEW(&draft->arena, packed, 1);
        NN_TRY(memory && own ? nn_kernel_pack(&built->kernel, memory) : NNINFER_ERROR_MEMORY);
        *own = (packed){
            *done, built->weights, built->weights_start, {memory, built->kernel.weight_bytes}};
        *done = own;
    }
    nn_entry_name name;
    NN_TRY(nn_name_weights(device, built, &name));
    return nn_archive_add(draft, name, own->bytes);
}

static nninfer_status add_executable(const nn_executable *executable, packed **done,
                                     nn_archive_draft *draft) {
    const nn_device_context *device = executable->device;
    for (size_t i = 0; i < nn_kernel_count(&executable->plan); i++)
        if (executable->kernels[i].weights)
            NN_TRY(add_weights(device, &executable->kernels[i], done, draft));
    return nn_archive_add(draft, nn_entry_for(&device->device->info, "device", ""),
                          (nn_bytes){(const unsigned char *)""});
}

nninfer_status nn_bundle_add_built(const nn_compiler *compiler, nn_archive_draft *draft) {
    const nn_archive_draft *programs = &compiler->settings.programs->kept;
    packed *done = NULL;
    for (size_t i = 0; i < programs->count; i++)
        NN_TRY(nn_archive_add(draft, programs->items[i].name, programs->items[i].contents));
    for (const nn_specialization *each = compiler->specializations; each; each = each->next) {
        for (size_t i = 0; each->executables && i < compiler->devices.count; i++)
            NN_TRY(add_plans(each, &compiler->devices.at[i], draft));
        for (const nn_executable *built = each->executables; built; built = built->next)
            NN_TRY(add_executable(built, &done, draft));
    }
    return NNINFER_OK;
}
