/* nninfer devices */
#include "tools/cli/commands.h"

#include <inttypes.h>

static const char *const kinds[] = {"cpu", "gpu", "other"};

json_t *device_json(const nninfer_device_info *device) {
    json_t *object = json_pack(
        "{s:I, s:o, s:s, s:o, s:o, s:o, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:b, s:b}", "index",
        (json_int_t)device->index, "name", nn_json_text(device->name), "kind", kinds[device->kind],
        "platform", nn_json_text(device->platform), "driver", nn_json_text(device->driver),
        "version", nn_json_text(device->version), "compute_units",
        (json_int_t)device->compute_units, "clock_mhz", (json_int_t)device->clock_mhz,
        "vector_width", (json_int_t)device->vector_width, "max_group_size",
        (json_int_t)device->max_group_size, "local_bytes", (json_int_t)device->local_bytes,
        "global_bytes", (json_int_t)device->global_bytes, "max_buffer_bytes",
        (json_int_t)device->max_buffer_bytes, "cache_bytes", (json_int_t)device->cache_bytes,
        "shares_host_memory", device->shares_host_memory, "runs_on_caller", device->runs_on_caller);
    if (device->unusable)
        nn_json_set(&object, "unusable", json_string(device->unusable));
    return object;
}

void print_device(const nninfer_device_info *device) {
    say("%zu  %s (%s%s)\n", device->index, device->name, kinds[device->kind],
        device->runs_on_caller ? ", runs on the calling thread" : "");
    say("   %s, driver %s, %s\n", device->platform, device->driver, device->version);
    if (device->unusable) {
        say("   cannot be used: %s\n", device->unusable);
        return;
    }
    say("   compute units: %zu at %zu MHz; vector width: %zu; largest group: %zu\n",
        device->compute_units, device->clock_mhz, device->vector_width, device->max_group_size);
    say("   memory: %" PRIu64 " MiB%s; largest buffer: %" PRIu64 " MiB; cache: %" PRIu64
        " KiB; local: %" PRIu64 " KiB\n",
        device->global_bytes >> 20, device->shares_host_memory ? ", shared with the host" : "",
        device->max_buffer_bytes >> 20, device->cache_bytes >> 10, device->local_bytes >> 10);
}

nninfer_status command_devices(cli_job *job) {
    size_t count = 0;
    TRY(nninfer_device_count(&count));
    if (!job->options->json) {
        for (size_t i = 0; i < count; i++)
            print_device(nninfer_device_at(i));
        return NNINFER_OK;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        nn_json_append(&list, device_json(nninfer_device_at(i)));
    return print_json(stdout, list, JSON_INDENT(2));
}
