/* nninfer_doctor: what a bug report needs, and the figures from which a profile is made. */
#include "core/api/session.h"
#include "core/compile/device_context.h"
#include "core/diagnose/json.h"
#include "core/opencl/loader.h"
#include "core/os/library.h"

#include <string.h>

typedef struct {
    const nn_device *device;
    json_t *report, *warnings;
} checkup;

static void note_warning(nninfer_log_level level, const char *message, void *user) {
    checkup *self = user;
    const json_t *warning = NULL;
    size_t i = 0;
    json_array_foreach (self->warnings, i, warning)
        if (!strcmp(json_string_value(warning), message))
            return;
    if (level >= NNINFER_LOG_WARNING)
        nn_json_append(&self->warnings, nn_json_text(message));
}

/* With no cache, so that the compiler is tried too. One row and many take different kernels. */
static nninfer_status verify(checkup *self, const nninfer_model *model) {
    static const size_t ROWS[] = {1, 67};
    char index[32];
    nn_format(index, sizeof index, "%zu", self->device->info.index);
    nninfer_options options = {.size = sizeof options,
                               .device = index,
                               .strategy = NNINFER_STRATEGY_LAYERED,
                               .cache_dir = "",
                               .logger = note_warning,
                               .logger_user = self};
    nninfer_session *session = NULL;
    nninfer_status status = nninfer_open_model(model, &options, &session);
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS && status == NNINFER_OK; i++) {
        bool passed = false;
        char *text = NULL;
        status = nninfer_verify(session, NULL, 0, ROWS[i], &passed, &text);
        if (status == NNINFER_OK && !passed) {
            nn_json_set(&self->report, "verify", json_loads(text, 0, NULL));
            status = NN_FAIL(NNINFER_ERROR_DEVICE, "its results differ from the reference's");
        }
        nninfer_free(text);
    }
    nninfer_close(session);
    return status;
}

/* Named as the fields of a profile. */
static json_t *describe_rates(const nn_device *device, const nn_rates *rates) {
    const nn_device_figures figures =
        nn_correct_figures(nn_profile_of(&device->info), &device->info, device->vendor, rates);
    const nn_compute_unit unit = figures.unit;
    const nn_dispatch_costs dispatch = figures.dispatch;
    return json_pack("{si sf si sf sf si sf sf sf}", "units", nn_unit_count(&device->info, &unit),
                     "clock_ghz", nn_clock_ghz(&device->info), "lanes", unit.lanes,
                     "cache_bytes_per_cycle", unit.cache_bytes_per_cycle, "memory_bytes_per_cycle",
                     unit.memory_bytes_per_cycle, "item_registers", (int)rates->item_registers,
                     "first_dispatch_ns", dispatch.first_dispatch_ns, "next_dispatch_ns",
                     dispatch.next_dispatch_ns, "bus_bytes_per_ns", dispatch.bus_bytes_per_ns);
}

/* Sessions run without what these two find, so their failures are only warnings. */
static nninfer_status probe(checkup *self, const nn_context *context) {
    nn_rates rates;
    int size = 0;
    nninfer_status status = nn_measure_rates(context, &rates);
    if (status == NNINFER_OK)
        nn_json_set(&self->report, "measured", describe_rates(self->device, &rates));
    if (status == NNINFER_ERROR_DEVICE)
        note_warning(NNINFER_LOG_WARNING, nninfer_error(), self);
    else
        NN_TRY(status);
    status = nn_probe_subgroups(context, &size);
    nn_json_set(&self->report, "subgroup_size", json_integer(size));
    if (status != NNINFER_ERROR_DEVICE)
        return status;
    note_warning(NNINFER_LOG_WARNING, nninfer_error(), self);
    return NNINFER_OK;
}

static nninfer_status examine(checkup *self, const nninfer_model *model) {
    nn_context context = {.device = self->device};
    NN_TRY(nn_check_usable(self->device));
    NN_TRY(nn_context_open(&context, NULL));
    nninfer_status status = probe(self, &context);
    if (status == NNINFER_OK)
        status = verify(self, model);
    nn_context_close(&context);
    return status;
}

static json_t *check_device(const nn_device *device, const nninfer_model *model, bool *works) {
    static const char *const origins[] = {"fitted", "published", "guessed"};
    const nn_profile *profile = nn_profile_of(&device->info);
    checkup self = {device,
                    json_pack("{sI so ss ss so}", "index", (json_int_t)device->info.index, "name",
                              nn_json_text(device->info.name), "profile", profile->name, "figures",
                              origins[profile->origin], "extensions",
                              nn_json_text(device->extensions)),
                    json_array()};
    *works = examine(&self, model) == NNINFER_OK;
    if (!*works)
        nn_json_set(&self.report, "problem", nn_json_text(nninfer_error()));
    nn_json_set(&self.report, "works", json_boolean(*works));
    nn_json_set(&self.report, "warnings", self.warnings);
    return self.report;
}

static json_t *describe_drivers(void) {
    nn_driver drivers[NN_MAX_DRIVERS];
    json_t *list = json_array();
    for (size_t i = 0, count = nn_drivers(drivers); i < count; i++)
        nn_json_append(&list, json_pack("{so so sI sb}", "name", nn_json_text(drivers[i].name),
                                        "version", nn_json_text(drivers[i].version), "devices",
                                        (json_int_t)drivers[i].device_count, "unsound",
                                        drivers[i].unsound));
    return list;
}

/* Those that decide which drivers and devices there are. */
static json_t *describe_environment(void) {
    static const char *const names[] = {"OCL_ICD_VENDORS",      "OCL_ICD_FILENAMES",
                                        "POCL_DEVICES",         "RUSTICL_ENABLE",
                                        "CUDA_VISIBLE_DEVICES", "NNINFER_DEVICE"};
    json_t *variables = json_object();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (nn_env(names[i]))
            nn_json_set(&variables, names[i], nn_json_text(nn_env(names[i])));
    return variables;
}

nninfer_status nninfer_doctor(const nninfer_model *self_test, bool *works, char **json) {
    if (!self_test || !works || !json)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the doctor needs a model, and places for results");
    *works = false;
    *json = NULL;
    const nn_device *devices = NULL;
    size_t count = 0;
    json_t *list = json_array(), *advice = NULL;
    bool listed = nn_devices(&devices, &count) == NNINFER_OK, has_gpu = false;
    if (!listed)
        advice = nn_json_text(nninfer_error());
    for (size_t i = 0; i < count; i++) {
        bool sound = false;
        nn_json_append(&list, check_device(&devices[i], self_test, &sound));
        *works |= sound;
        has_gpu |= sound && devices[i].info.kind == NNINFER_DEVICE_GPU;
    }
    if (listed)
        advice = has_gpu ? json_null()
                 : *works
                     ? json_string("No GPU works. If this machine has one, install its maker's "
                                   "OpenCL driver, and check that this user may open it")
                     : json_string(nn_opencl_advice);
    const char *library = nn_opencl_library();
    return nn_json_finish(json_pack("{sb ss so so so so so}", "works", *works, "version",
                                    NNINFER_VERSION, "library",
                                    library ? nn_json_text(library) : json_null(), "environment",
                                    describe_environment(), "drivers", describe_drivers(),
                                    "devices", list, "advice", advice),
                          json);
}
