/* nninfer doctor */
#include "tools/cli/commands.h"
#include "tools/cli/report.h"

static void print_checkup(const json_t *device) {
    const json_t *warning = NULL, *measured = json_object_get(device, "measured");
    size_t i = 0;
    if (json_object_get(device, "unusable"))
        return;
    say("   profile: %s (%s); subgroups: %s\n", text_at(device, "profile"),
        text_at(device, "figures"), number_at(device, "subgroup_size") > 0 ? "yes" : "no");
    if (measured) {
        say("   a dispatch: %.1f us, and %.1f us for each further one; transfers: %.1f GB/s\n",
            number_at(measured, "first_dispatch_ns") / 1000,
            number_at(measured, "next_dispatch_ns") / 1000,
            number_at(measured, "bus_bytes_per_ns"));
        say("   a unit in a cycle: %.0f multiply-adds; %.1f bytes from cache, %.1f from memory\n",
            number_at(measured, "lanes"), number_at(measured, "cache_bytes_per_cycle"),
            number_at(measured, "memory_bytes_per_cycle"));
    }
    json_array_foreach (json_object_get(device, "warnings"), i, warning)
        say("   warning: %s\n", json_string_value(warning));
    fputs("   self-test: ", stdout);
    fputs(is_set(device, "works") ? "passed" : "FAILED: ", stdout);
    put_printable(stdout, text_at(device, "problem"), true);
    putchar('\n');
}

static void print_doctor(json_t *report) {
    const json_t *each = NULL;
    const char *name = NULL, *library = text_at(report, "library");
    size_t i = 0;
    say("nninfer %s; OpenCL library: %s\n", text_at(report, "version"),
        *library ? library : "none");
    json_object_foreach (json_object_get(report, "environment"), name, each)
        say("%s=%s\n", name, json_string_value(each));
    json_array_foreach (json_object_get(report, "drivers"), i, each)
        say("driver: %s, %s; devices: %.0f%s\n", text_at(each, "name"), text_at(each, "version"),
            number_at(each, "devices"), is_set(each, "unsound") ? " (it gives wrong results)" : "");
    json_array_foreach (json_object_get(report, "devices"), i, each) {
        putchar('\n');
        print_device(nninfer_device_at(i));
        print_checkup(each);
    }
    if (*text_at(report, "advice"))
        say("\n%s\n", text_at(report, "advice"));
}

nninfer_status command_doctor(cli_job *job) {
    char *text = NULL;
    bool works = false;
    TRY(build_from_widths("70-96-10:tanh", NULL, &job->model));
    TRY(nninfer_doctor(job->model, &works, &text));
    json_t *report = NULL, *device = NULL;
    size_t i = 0;
    nninfer_status status = parse_report(text, &report);
    json_array_foreach (json_object_get(report, "devices"), i, device)
        if (json_object_update_new(device, device_json(nninfer_device_at(i))))
            status = OUT_OF_MEMORY();
    if (!status && job->options->json)
        status = print_json(stdout, json_incref(report), JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    else if (!status)
        print_doctor(report);
    json_decref(report);
    fflush(stdout); /* before the error */
    return status || works ? status : FAIL(NNINFER_ERROR_NO_DEVICE, "no device works");
}
